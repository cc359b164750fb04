#include "cli/settings/settings.h"

#include <gtest/gtest.h>

#include <cstring>
#include <fstream>
#include <string>
#include <vector>

#include "cli/settings/grammar.h"
#include "cli/settings/setters.h"
#include "core/config/hostfile.h"
#include "core/config/units.h"

namespace {

using namespace std::string_literals;

bool Has(const std::string &text, const std::string &part) {
  return text.find(part) != std::string::npos;
}

// Words separated by spaces, as an array that ends with NULL. Quotes are dropped.
struct Words {
  explicit Words(const std::string &line) {
    for (const char letter : line) {
      text += letter == '\'' ? "" : std::string(1, letter == ' ' ? '\0' : letter);
    }
    for (size_t at = 0; at < text.size(); at += strlen(pointers.back()) + 1) {
      pointers.push_back(text.c_str() + at);
    }
    pointers.push_back(nullptr);
  }
  std::string text;
  std::vector<const char *> pointers;
};

struct Parsed : shk_settings_t {
  explicit Parsed(const std::string &line, const std::string &variables = "",
                  const shk_grammar_t &grammar = shk_grammar())
      : arguments(line), env(variables) {
    status = shk_grammar_parse(&grammar, static_cast<int>(arguments.pointers.size() - 1),
                               arguments.pointers.data(), env.pointers.data(), this, &error);
  }
  ~Parsed() { shk_settings_free(this); }

  // "name=value/origin " for each option that has a value.
  std::string Listing() const {
    std::string listing = error.text;
    for (size_t i = 0; status == SHK_OK && i < resolved_count; i++) {
      if (resolved[i].value != nullptr) {
        listing += " "s + resolved[i].name + "=" + resolved[i].value + "/" +
                   shk_origin_name(resolved[i].origin);
      }
    }
    return listing;
  }

  Words arguments;
  Words env;
  shk_status_t status;
  shk_error_t error = {};
};

struct Case {
  const char *line;
  const char *variables;
  const char *expected;
};

void Check(shk_status_t status, std::initializer_list<Case> cases,
           const shk_grammar_t &grammar = shk_grammar()) {
  for (const Case &row : cases) {
    const Parsed parsed(row.line, row.variables, grammar);
    EXPECT_EQ(parsed.status, status) << row.variables << " " << row.line;
    EXPECT_PRED2(Has, parsed.Listing(), row.expected) << row.variables << " " << row.line;
  }
}

TEST(Settings, Defaults) {
  const Parsed s("check");
  ASSERT_EQ(s.status, SHK_OK) << s.error.text;
  EXPECT_EQ(s.command, SHK_COMMAND_CHECK);
  EXPECT_TRUE(s.where.hosts == nullptr && s.where.ranks == 0 && s.where.numa == -1);
  EXPECT_EQ(s.where.launcher + ","s + s.transport + "," + s.provider + s.rails, "auto,auto,");
  EXPECT_TRUE(s.level == SHK_LEVEL_QUICK && s.mode == SHK_MODE_HALF && s.rounds == 8);
  EXPECT_TRUE(s.sizes.count == 2 && s.sizes.bytes[0] == 512 && s.sizes.bytes[1] == 1024);
  EXPECT_TRUE(s.timeout_ns == 5 * SHK_SECOND && s.budget_ns == 0);
  EXPECT_TRUE(s.out == nullptr && s.format == SHK_FORMAT_TEXT && s.print == SHK_PRINT_NONE);
  EXPECT_FALSE(shk_settings_given(&s, &s.mode));
}

TEST(Settings, EachFlagReachesItsField) {
  const Parsed s(
      "check --hosts n[1-3] --hosts=m --exclude n2 --ranks 6 --ranks-per-node=2 --numa 0 "
      "--launcher SSH --transport mpi --provider tcp;ofi_rxm --rails a,b --level long --mode "
      "sample "
      "--sizes 0,4K,4096,1G --rounds 3 --serial --seed 7 --expect nodes=4,latency=3us "
      "--expect bandwidth=400Gb/s --inject hang:5 --timeout 0.5 --budget 2min --out none "
      "--print faulty --dry-run");
  ASSERT_EQ(s.status, SHK_OK) << s.error.text;
  EXPECT_EQ(shk_hostlist_count(s.where.hosts), 4U);
  EXPECT_STREQ(shk_hostlist_name(s.where.exclude, 0), "n2");
  EXPECT_TRUE(s.where.ranks == 6 && s.where.ranks_per_node == 2 && s.where.numa == 0);
  EXPECT_EQ(s.where.launcher + " "s + s.transport + " " + s.provider + " " + s.rails + " " + s.out,
            "ssh mpi tcp;ofi_rxm a,b none");
  EXPECT_TRUE(s.level == SHK_LEVEL_LONG && s.mode == SHK_MODE_SAMPLE && s.rounds == 3);
  EXPECT_TRUE(s.sizes.count == 3 && s.sizes.bytes[1] == 4096 && s.sizes.bytes[2] == 1 << 30);
  EXPECT_TRUE(s.serial && s.dry_run && s.seed == 7 && s.print == SHK_PRINT_FAULTY);
  EXPECT_TRUE(s.expect.nodes == 4 && s.expect.latency_ns == 3000 &&
              s.expect.bytes_per_second == 50e9);
  EXPECT_TRUE(s.drill.fault == SHK_DRILL_HANG && s.drill.rank == 5);
  EXPECT_TRUE(s.timeout_ns == SHK_SECOND / 2 && s.budget_ns == 120 * SHK_SECOND);
  EXPECT_TRUE(shk_settings_given(&s, &s.mode) && shk_settings_given(&s, &s.where.hosts));
  EXPECT_FALSE(shk_settings_given(&s, &s.format));
  EXPECT_EQ(Parsed("check --json").format, SHK_FORMAT_JSON);
  EXPECT_EQ(Parsed("check --brief").format, SHK_FORMAT_BRIEF);
}

TEST(Settings, ReadsAHostFile) {
  const std::string path = testing::TempDir() + "hosts";
  std::ofstream(path) << "a slots=4\nb\na\n";
  const Parsed s("check", "SHAKEDOWN_HOSTFILE=" + path);
  ASSERT_EQ(s.status, SHK_OK) << s.error.text;
  EXPECT_EQ(shk_hostlist_count(s.where.hosts), 2U);
  EXPECT_EQ(s.where.ranks, 0U);
  EXPECT_TRUE(shk_settings_given(&s, &s.where.hosts));
}

TEST(Settings, Precedence) {
  Check(SHK_OK,
        {
            {"check", "SHAKEDOWN_RANKS_PER_NODE=2", " ranks-per-node=2/variable"},
            {"check --rounds 3", "SHAKEDOWN_ROUNDS=junk", " rounds=3/flag"},
            {"check --rounds 3 --rounds 4", "", " rounds=4/flag"},
            {"check", "SHAKEDOWN_ROUNDS=", " rounds=8/default"},
            {"check --serial=no", "SHAKEDOWN_SERIAL=1", " serial=no/flag"},
            {"check --expect nodes=2", "SHAKEDOWN_EXPECT=latency=1us", " expect=nodes=2/flag"},
            {"check --hosts a", "SHAKEDOWN_HOSTFILE=absent SHAKEDOWN_LOCAL=1",
             " local=false/default"},
            {"check --local", "SHAKEDOWN_HOSTS=[", " local=true/flag"},
            {"check", "SHAKEDOWN_HOSTS=a SHAKEDOWN_LOCAL=0", " hosts=a/variable"},
            {"check --format text", "SHAKEDOWN_JSON=1", " format=text/flag"},
            {"check --brief", "SHAKEDOWN_FORMAT=json SHAKEDOWN_PRINT=faulty", " format=brief/flag"},
            {"check --print faulty", "SHAKEDOWN_JSON=1", " format=text/default"},
            {"check --json=0", "SHAKEDOWN_JSON=1", " format=text/default"},
            {"check --json --format json", "", " format=json/flag"},
            {"check --exclude=", "SHAKEDOWN_EXCLUDE=a", " exclude=/flag"},
            {"pingpong", "SHAKEDOWN_LEVEL=junk", " mode=half/default"},
            {"check", "SHAKEDOWN_RANK=1 SHAKEDOWN_RANKS=4 SHAKEDOWN_TOKEN_FILE=t",
             " ranks=4/variable"},
            {"check",
             "SHAKEDOWN_VERSION=1.2 SHAKEDOWN_HOME=x SHAKEDOWN_PORT=1 SHAKEDOWN_SERVICE_HOST=x "
             "SHAKEDOWN_OUT_OF_BAND=1 SHAKEDOWN_=1",
             " level=quick/default"},
        });
}

TEST(Settings, ErrorsNameTheirSource) {
  Check(
      SHK_ERR_INVALID,
      {
          {"", "", "no command given"},
          {"chekc", "", "did you mean check?"},
          {"help pingpnog", "", "did you mean pingpong?"},
          {"version", "", "did you mean --version?"},
          {"--json check", "", "a command must come before --json"},
          {"check --host=a", "", "unknown option '--host'; did you mean --hosts?"},
          {"check -hosts a", "", "did you mean --hosts?"},
          {"check --dry_run", "", "did you mean --dry-run?"},
          {"pingpong --level long", "", "pingpong does not take --level"},
          {"check -o x", "", "check does not take --op, which -o stands for"},
          {"suite python3 -m pytest", "", "(a test's command goes after '--')"},
          {"suite pytest --maxfail=1", "", "(a test's command goes after '--')"},
          {"check --hosts ./nodes", "", "'./nodes' is not a host name; for a file, use --hostfile"},
          {"check --hosts a b", "", "unexpected argument 'b'"},
          {"check --hosts", "", "--hosts needs a value"},
          {"check --out --json", "", "--out needs a value"},
          {"check --hosts=", "", "--hosts: the list names no host"},
          {"check --hosts=-oFoo", "", "--hosts: '-oFoo' is not a host name"},
          {"check --hostfile absent", "", "--hostfile: absent: cannot be read"},
          {"check --hostfile=", "", "--hostfile: the value is empty"},
          {"check --hosts a --hostfile f", "", "--hosts and --hostfile exclude each other"},
          {"check --json --format text", "", "--format and --json exclude each other"},
          {"check --json --print healthy", "", "exclude each other"},
          {"check", "SHAKEDOWN_HOSTS=a SHAKEDOWN_LOCAL=1",
           "SHAKEDOWN_HOSTS and SHAKEDOWN_LOCAL exclude"},
          {"check --ranks -1", "", "--ranks: '-1' is not a whole number from 1 to 65536"},
          {"check", "SHAKEDOWN_RANKS=0", "SHAKEDOWN_RANKS: '0'"},
          {"check", "SHAKEDOWN_JSON=maybe", "SHAKEDOWN_JSON: 'maybe'"},
          {"check", "SHAKEDOWN_TIMOUT=3", "'SHAKEDOWN_TIMOUT'; did you mean SHAKEDOWN_TIMEOUT?"},
          {"check", "SHAKEDOWN_hosts=a", "did you mean SHAKEDOWN_HOSTS?"},
          {"check", "SHAKEDOWN_TOKENFILE=a", "did you mean SHAKEDOWN_TOKEN_FILE?"},
          {"check --mode rign", "", "did you mean ring?"},
          {"check --sizes 2G", "", "--sizes: '2G' is not a size from 0 B to 1 GiB"},
          {"check --sizes 1,024", "", "write 1024"},
          {"check --sizes "
           "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,"
           "31,32",
           "", "more than 32 sizes"},
          {"check --timeout 0", "", "--timeout: '0' is less than 1 ms"},
          {"check --expect bandwith=1GB/s", "", "did you mean bandwidth?"},
          {"check --expect bandwidth=45", "", "--expect: bandwidth: '45' is not a rate"},
          {"check --expect latency=3", "", "needs a unit"},
          {"device --expect bandwidth=45GB/s", "", "device does not judge bandwidth"},
          {"coll --expect gpus=8", "", "coll does not judge gpus"},
          {"check --expect nodes", "", "is not KEY=VALUE"},
          {"check --inject slow", "", "is not FAULT:RANK"},
          {"check --inject corupt:1", "", "did you mean corrupt?"},
          {"check --inject slow:65536", "", "from 0 to 65535"},
          {"check --rails a,,b", "", "--rails: 'a,,b'"},
          {"check --provider a,b", "", "--provider: 'a,b'"},
          {"check --out=", "", "--out: the value is empty"},
      });
}

TEST(Settings, HelpIgnoresBadValuesAndVariables) {
  for (const char *line : {"help check", "check -h", "--help check", "check --ranks x --help"}) {
    const Parsed s(line, "SHAKEDOWN_TIMOUT=1");
    EXPECT_TRUE(s.status == SHK_OK && s.help && s.command == SHK_COMMAND_CHECK) << line;
  }
  EXPECT_TRUE(Parsed("help").help);
  EXPECT_TRUE(Parsed("--version").version);
}

TEST(Grammar, LettersAliasesAndOperands) {
  const shk_option_t option = {.name = "rounds",
                               .placeholder = "N",
                               .alias = "LOOPS",
                               .set = shk_set_u32,
                               .offset = offsetof(shk_settings_t, rounds),
                               .most = 9,
                               .commands = UINT32_MAX,
                               .letter = 'n'};
  const shk_command_row_t commands[] = {{.name = ""}, {.name = "run", .most_operands = 3}};
  const shk_grammar_t grammar = {&option, 1, commands, 2};
  Check(SHK_OK,
        {{"run -n 3", "", "=3/flag"},
         {"run -n3", "LOOPS=1", "=3/flag"},
         {"run", "LOOPS=1", "=1/variable"},
         {"run", "LOOPS=1 SHAKEDOWN_ROUNDS=2", "=2/variable"}},
        grammar);
  Check(SHK_ERR_INVALID, {{"run", "LOOPS=x", "LOOPS: 'x'"}, {"run a b c d", "", "argument 'd'"}},
        grammar);
  const Parsed s("run a -n 1 - -- -n", "", grammar);
  ASSERT_EQ(s.operand_count, 3U);
  EXPECT_EQ(s.operands[0] + " "s + s.operands[1] + " " + s.operands[2], "a - -n");
}

std::string Synopsis(const shk_option_t &option) {
  shk_text_t text = {};
  shk_option_synopsis(&option, &text);
  const std::string synopsis = shk_text_get(&text);
  shk_text_free(&text);
  return synopsis;
}

TEST(Help, ListsTheCommandsOptionsAndItsExamplesParse) {
  const shk_grammar_t grammar = shk_grammar();
  for (size_t row = 0; row < grammar.command_count; row++) {
    const auto command = static_cast<shk_command_t>(row);
    shk_text_t text = {};
    shk_settings_help(command, &text);
    const std::string help = shk_text_get(&text);
    shk_text_free(&text);
    for (size_t i = 0; i < grammar.option_count; i++) {
      if (shk_option_applies(&grammar.options[i], command)) {
        EXPECT_PRED2(Has, help, "\n  " + Synopsis(grammar.options[i]));
      }
    }
    EXPECT_EQ(Has(help, "\n  --level"), command == SHK_COMMAND_CHECK);
    for (const char *const *example = grammar.commands[row].examples; *example != nullptr;
         example++) {
      EXPECT_PRED2(Has, help, *example);
      EXPECT_STREQ(Parsed(*example).error.text, "") << *example;
    }
  }
}

// The lines of the reference that start with `start`, without Markdown's backslashes.
std::vector<std::string> DocumentedRows(const std::string &start) {
  std::vector<std::string> rows;
  std::ifstream page("docs/options.md");
  for (std::string line; std::getline(page, line);) {
    for (size_t at = line.find('\\'); at != std::string::npos; at = line.find('\\')) {
      line.erase(at, 1);
    }
    if (line.rfind(start, 0) == 0) {
      rows.push_back(line);
    }
  }
  return rows;
}

// "check, pingpong"; or, where most take it, "all" or "all but report".
std::string CommandsOf(const shk_option_t &option) {
  const shk_grammar_t grammar = shk_grammar();
  std::string with;
  std::string without;
  size_t count = 0;
  for (size_t row = SHK_COMMAND_NONE + 1; row < grammar.command_count; row++) {
    const bool applies = shk_option_applies(&option, static_cast<shk_command_t>(row));
    std::string &list = applies ? with : without;
    list += (list.empty() ? "" : ", ") + std::string(grammar.commands[row].name);
    count += applies ? 1 : 0;
  }
  return 2 * count < grammar.command_count ? with : without.empty() ? "all" : "all but " + without;
}

TEST(Docs, ListEveryOptionWithItsDefaultAndBounds) {
  const shk_grammar_t grammar = shk_grammar();
  const std::vector<std::string> rows = DocumentedRows("| `-");
  ASSERT_EQ(rows.size(), grammar.option_count) << "docs/options.md needs one row for each option";
  for (size_t i = 0; i < rows.size(); i++) {
    const shk_option_t &option = grammar.options[i];
    const std::string fallback = option.fallback == nullptr ? "" : "`"s + option.fallback + "` ";
    EXPECT_PRED2(Has, rows[i], "| `" + Synopsis(option) + "` | " + fallback + "|");
    EXPECT_PRED2(Has, rows[i], fallback + "| " + CommandsOf(option) + " |");
    if (option.set == shk_set_u32) {
      EXPECT_PRED2(Has, rows[i],
                   std::to_string(option.least) + " to " + std::to_string(option.most));
    }
    if (option.alias != nullptr) {
      EXPECT_PRED2(Has, rows[i], option.alias);
    }
  }
}

TEST(Docs, StateTheLimits) {
  for (const std::string &row :
       {"| hosts | " + std::to_string(SHK_MAX_HOSTS),
        "| names in a host file, counting repeats | " + std::to_string(SHK_MAX_HOSTFILE_NAMES),
        "| characters in a host name | " + std::to_string(SHK_HOST_NAME_SIZE - 1),
        "| size of a host file | "s + shk_size_phrase(SHK_MAX_HOSTFILE_BYTES).text,
        "| slots of a host | " + std::to_string(SHK_MAX_SLOTS)}) {
    EXPECT_EQ(DocumentedRows(row + " |").size(), 1U) << row;
  }
}

}  // namespace
