"""The tables of commands and options, as print_grammar gives them."""

import dataclasses
import json
import re
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Values:
    """What may be offered in some place."""

    words: tuple[str, ...] = ()
    paths: str = ""  # "files" or "folders"

    @staticmethod
    def of(usage: str, words: list[str]) -> "Values":
        """From a placeholder such as "DIR|none" or "[gemm|burn...]", and the words known beside."""
        words = words + re.findall(r"(?:^|(?<=[\[|]))[a-z][a-z0-9_]*(?=[|\].]|$)", usage)
        files = re.search(r"FILE|PATH", usage)
        return Values(tuple(words), "files" if files else "folders" if "DIR" in usage else "")


@dataclasses.dataclass
class Option:
    name: str
    letter: str
    section: str
    help: str
    placeholder: str | None
    fallback: str | None
    alias: str | None
    choices: list[str]

    @property
    def spellings(self) -> list[str]:
        return ([f"-{self.letter}"] if self.letter else []) + [f"--{self.name}"]

    @property
    def argument(self) -> str:
        """Empty for a switch."""
        return self.placeholder or "|".join(self.choices)

    @property
    def values(self) -> Values:
        return Values.of(self.placeholder or "", self.choices)


@dataclasses.dataclass
class Command:
    name: str
    summary: str
    operands: str
    names: list[str]
    examples: list[str]
    options: list[Option]

    @property
    def values(self) -> Values:
        return Values.of(self.operands, self.names)


@dataclasses.dataclass
class Grammar:
    version: str
    help: str  # what --help prints
    program: Command  # before any command is named
    commands: list[Command]

    @staticmethod
    def read(path: Path) -> "Grammar":
        tables = json.loads(path.read_text())
        program, *commands = (
            Command(**row | {"options": [Option(**option) for option in row["options"]]})
            for row in tables["commands"]
        )
        names = [command.name for command in commands]
        commands.append(Command("help", "List a command's options", "[COMMAND]", names, [], []))
        return Grammar(tables["version"], tables["help"], program, commands)
