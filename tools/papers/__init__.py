"""A module for each paper. Its TABLES maps a name to a function of the effort, which prints Markdown."""


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def head(*titles: object) -> None:
    row(*titles)
    print("|---" * len(titles) + "|")


def beside(ours: float, paper_percent: float) -> str:
    return f"{100 * ours:.1f} ({paper_percent:.2f})"
