"""National Instruments TDMS."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from nptdms import TdmsFile

from edgefault.data.formats.columns import Columns, headed_channels
from edgefault.data.limits import check_size


def read_tdms(path: Path) -> Columns:
    columns = Columns(str(path), [])
    # Opened by us, so that a stale .tdms_index beside it is not believed.
    with path.open("rb") as stream, TdmsFile.open(stream) as file:
        found = [c for group in file.groups() for c in group.channels() if len(c) and c.dtype.kind in "iufM"]
        if not found:
            return columns
        check_size(str(path), values=sum(len(channel) for channel in found))
        longest = max(found, key=len)
        step_s = longest.properties.get("wf_increment")
        kept = [c for c in found if len(c) == len(longest) and c.properties.get("wf_increment") == step_s]
        if left_out := [channel.name for channel in found if not any(channel is c for c in kept)]:
            columns.notes.append(f"left out, having another length or rate: {', '.join(left_out)}")
        if file.file_status.incomplete_final_segment:
            columns.notes.append("its last segment is cut short")
        for properties in (file.properties, file[longest.group_name].properties, longest.properties):
            for key, value in properties.items():
                # LabVIEW writes a step of 1 for data that has no time.
                if isinstance(value, int | float) and (key, value) != ("wf_increment", 1):
                    columns.note_setting(key, [str(value)])
        names = [channel.name for channel in kept]
        headings = [c.name if names.count(c.name) == 1 else f"{c.group_name} {c.name}" for c in kept]
        start = longest.properties.get("wf_start_time")
        for source, channel in zip(kept, headed_channels(headings, [c[:] for c in kept]), strict=True):
            values = channel.stored[:]
            if values.dtype.kind == "M":
                start = values[0]
                channel = replace(channel, stored=(values - start) / np.timedelta64(1, "s"), unit="s")
            columns.channels.append(
                replace(channel, unit=str(source.properties.get("unit_string") or channel.unit))
            )
    # LabVIEW's clock starts in 1904, which stands for no time at all.
    if isinstance(start, np.datetime64) and start > np.datetime64("1905"):
        columns.start_time = start.astype("datetime64[us]").item()
    return columns
