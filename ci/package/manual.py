"""The man page."""

from collections.abc import Iterator

from ci.package.grammar import Command, Grammar, Option

DESCRIPTION = (
    "shakedown tests the nodes, GPUs and network of a cluster, confirms each suspect alone, and "
    "ends on time with a verdict and its evidence. Results go to standard output; progress and "
    "errors go to standard error."
)


def escape(text: str) -> str:
    """Text that stays as it is, and can be pasted into a shell."""
    glyphs = {"\\": r"\e", "-": r"\-", "'": r"\(aq", '"': r"\(dq", "~": r"\(ti", "^": r"\(ha"}
    return r"\&" + "".join(glyphs.get(character, character) for character in text)


def help_section(grammar: Grammar, heading: str) -> list[str]:
    section = grammar.help.split(f"\n{heading}:\n")[1].split("\n\n")[0]
    return [line.strip() for line in section.splitlines()]


def describe_command(command: Command) -> Iterator[str]:
    yield ".TP"
    yield rf"\fB{command.name}\fR {escape(command.operands)}"
    yield escape(command.summary + ".")
    if command.names:
        yield escape(f"{command.operands.strip('[]')} is one of: {', '.join(command.names)}.")


def describe_option(option: Option, grammar: Grammar) -> Iterator[str]:
    yield ".TP"
    spellings = ", ".join(rf"\fB{escape(spelling)}\fR" for spelling in option.spellings)
    yield rf"{spellings} \fI{escape(option.argument)}\fR"
    yield escape(option.help + ".")
    if option.fallback:
        yield escape(f"Default: {option.fallback}.")
    if option.alias:
        yield escape(f"Also {option.alias}.")
    if option not in grammar.program.options:
        takers = ", ".join(each.name for each in grammar.commands if option in each.options)
        yield escape(f"For {takers}.")


def describe_options(grammar: Grammar) -> Iterator[str]:
    sections: dict[str, list[Option]] = {}
    for command in grammar.commands:
        for option in command.options:
            if option not in sections.setdefault(option.section, []):
                sections[option.section].append(option)
    for section, options in sections.items():
        yield f".SS {escape(section)}"
        for option in options:
            yield from describe_option(option, grammar)


def lines(grammar: Grammar, links: list[str]) -> Iterator[str]:
    yield f'.TH SHAKEDOWN 1 "" "shakedown {grammar.version}" "User Commands"'
    yield from (".nh", ".ad l", ".SH NAME")
    yield rf"shakedown \- {grammar.program.summary[0].lower()}{grammar.program.summary[1:]}"
    yield from (".SH SYNOPSIS", r"\fBshakedown\fR \fICOMMAND\fR [\fIOPTION\fR...]")
    yield from (".SH DESCRIPTION", DESCRIPTION, ".PP")
    yield f"Called by one of these names, it stands in for that program: {', '.join(links)}."
    yield ".SH COMMANDS"
    for command in grammar.commands:
        yield from describe_command(command)
    yield ".SH OPTIONS"
    yield from describe_options(grammar)
    yield ".SH ENVIRONMENT"
    yield from map(escape, help_section(grammar, "Variables"))
    yield ".SH EXIT STATUS"
    for line in help_section(grammar, "Exit status"):
        status, meaning = line.split(maxsplit=1)
        yield from (".TP", f".B {status}", escape(meaning))
    yield from (".SH EXAMPLES", ".nf")
    for command in grammar.commands:
        yield from (escape(f"shakedown {example}") for example in command.examples)
    yield from (".fi", ".SH SEE ALSO", "The manual and the examples, in the package's")
    yield ".IR share/doc/shakedown ."


def page(grammar: Grammar, links: list[str]) -> str:
    return "".join(line + "\n" for line in lines(grammar, links))
