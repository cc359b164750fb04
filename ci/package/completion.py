"""Completion for bash and zsh."""

import re
from shlex import quote

from ci.package.grammar import Command, Grammar, Option, Values

BASH = """\
# Completion of shakedown for bash. Source it, or let bash-completion find it.

# Sets `words` and `paths` to what may follow. Fails for an option that takes no value.
_shakedown_values() {
  case $1 in
@VALUES@
    *) return 1 ;;
  esac
}

_shakedown() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
  local command='' options='' words='' paths='' i
  # Bash splits --name=value into three words.
  if [[ $word == = ]]; then
    word=''
  elif [[ $before == = ]]; then
    before=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  for ((i = 1; i < COMP_CWORD; i++)); do
    if [[ ${COMP_WORDS[i]} == -- ]]; then
      mapfile -t COMPREPLY < <(
        compgen -f -- "$word"
        ((i + 1 < COMP_CWORD)) || compgen -c -- "$word"
      )
      compopt -o filenames 2>/dev/null
      return 0
    fi
    [[ -n $command || ${COMP_WORDS[i]} == -* ]] || command=${COMP_WORDS[i]}
  done
  case $command in
@OPTIONS@
  esac
  if ! _shakedown_values "$command $before"; then
    if [[ $word == -* ]]; then words=$options; else _shakedown_values "$command"; fi
  fi
  mapfile -t COMPREPLY < <(
    compgen -W "$words" -- "$word"
    [[ -z $paths ]] || compgen "$paths" -- "$word"
  )
  [[ -z $paths ]] || compopt -o filenames 2>/dev/null
  return 0
}

complete -F _shakedown shakedown
"""

ZSH = """\
#compdef shakedown

if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
  local -a choices=(
@COMMANDS@
  )
  _describe command choices
  return
fi

local command=
if ((CURRENT > 2)); then
  command=$words[2]
  shift words
  ((CURRENT--))
fi
case $command in
@OPTIONS@
esac
"""


def bash_case(patterns: list[str], values: Values) -> str:
    paths = {"files": "-f", "folders": "-d", "": "''"}[values.paths]
    words = quote(" ".join(values.words))
    return f"    {' | '.join(map(quote, patterns))}) words={words} paths={paths} ;;"


def bash(grammar: Grammar) -> str:
    values = [bash_case([""], Values(tuple(command.name for command in grammar.commands)))]
    options = []
    for name, command in [("", grammar.program), *((row.name, row) for row in grammar.commands)]:
        if command.operands:
            values.append(bash_case([name], command.values))
        values += [
            bash_case([f"{name} {spelling}" for spelling in option.spellings], option.values)
            for option in command.options
            if option.argument
        ]
        flags = " ".join(f"--{option.name}" for option in command.options)
        options.append(f"    {quote(name)}) options={quote(flags)} ;;")
    return BASH.replace("@VALUES@", "\n".join(values)).replace("@OPTIONS@", "\n".join(options))


def zsh_escape(text: str) -> str:
    return re.sub(r"([\\\[\]:])", r"\\\1", text)


def zsh_argument(label: str, values: Values) -> str:
    action = {"files": "_files", "folders": "_path_files -/", "": " "}[values.paths]
    if values.words and values.paths:
        action = f"{{compadd {' '.join(values.words)}; {action}}}"
    elif values.words:
        action = f"({' '.join(values.words)})"
    return f":{zsh_escape(label)}:{action}"


def zsh_option(option: Option) -> list[str]:
    described = f"[{zsh_escape(option.help)}]"
    if not option.argument:
        return [spelling + described for spelling in option.spellings]
    described += zsh_argument(option.argument, option.values)
    return [
        f"*{spelling}{'=' if spelling.startswith('--') else '+'}{described}"
        for spelling in option.spellings
    ]


def zsh_case(name: str, command: Command) -> str:
    specifications = [each for option in command.options for each in zsh_option(option)]
    if command.operands:
        many = "*" if "..." in command.operands else "1"
        specifications.append(many + zsh_argument(command.operands, command.values))
    arguments = "".join(f" \\\n      {quote(each)}" for each in specifications)
    return f"  {quote(name)})\n    _arguments -S :{arguments}\n    ;;"


def zsh(grammar: Grammar) -> str:
    commands = [f"    {quote(f'{row.name}:{row.summary}')}" for row in grammar.commands]
    cases = [zsh_case("", grammar.program), *(zsh_case(row.name, row) for row in grammar.commands)]
    return ZSH.replace("@COMMANDS@", "\n".join(commands)).replace("@OPTIONS@", "\n".join(cases))
