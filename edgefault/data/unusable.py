"""One account of all the files in a batch that cannot be used."""

from edgefault.errors import InputError
from edgefault.progress import say


def report_unusable(reasons: list[str], usable: int, skip_unusable: bool) -> None:
    total = usable + len(reasons)
    listing = "".join(f"\n  {reason}" for reason in reasons)
    if not reasons:
        return
    if not usable:
        raise InputError(
            reasons[0] if total == 1 else f"None of the {total} recordings can be used:{listing}"
        )
    if not skip_unusable:
        raise InputError(
            f"{len(reasons)} of {total} recordings cannot be used:{listing}\n"
            "Mend them, or go ahead without them with --skip-unusable."
        )
    say(f"Left out {len(reasons)} of {total} recordings:{listing}")
