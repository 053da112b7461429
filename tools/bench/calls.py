"""One launch, written down whole, so that a GPU and the model can time the very same thing.

A call needs neither the compiler nor a launch plan, so a recorded one outlives changes to both.
"""

import dataclasses
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass
class Buffer:
    size: int  # In bytes.
    element: str = ""  # It holds random numbers of this type, or else zeros,
    table: Sequence[float] = field(default_factory=list)  # unless these i32 or f32 are given.


@dataclass
class Call:
    ptx: str
    entry: str
    grid: list[int]
    threads: int
    shared_bytes: int
    buffers: dict[str, Buffer]
    # Each is {"bytes": HEX}, {"buffer": NAME} for an address, or that with a tensor "map".
    parameters: list[Json]
    split: int = 1  # The size of the clusters that the launch asks for.

    def to_json(self) -> Json:
        return dataclasses.asdict(self)

    @staticmethod
    def from_json(fields: Json) -> "Call":
        buffers = {name: Buffer(**buffer) for name, buffer in fields["buffers"].items()}
        return dataclasses.replace(Call(**fields), buffers=buffers)

    @property
    def digest(self) -> str:
        """Of the code alone: comments, spacing and debugging information do not count."""
        code = re.sub(r"//.*|^\s*\.(loc|file)\s.*", "", self.ptx, flags=re.MULTILINE)
        code = re.split(r"\.section\s+\.debug", code)[0]
        return hashlib.sha256(" ".join(code.split()).encode()).hexdigest()[:16]
