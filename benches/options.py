"""The command line's choices, which hold for a whole run."""

from dataclasses import dataclass
from pathlib import Path


@dataclass
class Options:
    data: Path | None = None
    only: str = ""
    ours_only: bool = False
    threads: int = 2

    def selects(self, label: str) -> bool:
        return self.only.lower() in label.lower()


options = Options()
