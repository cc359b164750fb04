#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <string>

#include "core/config/hostfile.h"
#include "core/config/ranklist.h"
#include "core/config/suggest.h"
#include "core/config/units.h"

namespace {

using namespace std::string_literals;

// What the input gives, as text. "!words" stands for a refusal that says those words.
struct Case {
  std::string input;
  std::string expected;
};

using Parser = shk_status_t (*)(const std::string &input, std::string *result, shk_error_t *error);

void Check(Parser parse, std::initializer_list<Case> cases) {
  for (const Case &row : cases) {
    SCOPED_TRACE(row.input.substr(0, 80));
    shk_error_t error = {};
    std::string result;
    const shk_status_t status = parse(row.input, &result, &error);
    if (row.expected[0] == '!') {
      EXPECT_EQ(status, SHK_ERR_INVALID) << result;
      EXPECT_NE(std::string(error.text).find(row.expected.substr(1)), std::string::npos)
          << error.text;
    } else {
      EXPECT_EQ(status, SHK_OK) << error.text;
      EXPECT_EQ(result, row.expected);
    }
  }
}

std::string Take(shk_text_t *text) {
  const std::string copy = shk_text_get(text);
  shk_text_free(text);
  return copy;
}

std::string Take(shk_hostlist_t *hosts) {
  std::string names;
  for (uint32_t i = 0; hosts != nullptr && i < shk_hostlist_count(hosts); i++) {
    names += (i == 0 ? ""s : " "s) + shk_hostlist_name(hosts, i);
  }
  shk_hostlist_destroy(hosts);
  return names;
}

shk_status_t Count(const std::string &input, std::string *result, shk_error_t *error) {
  uint64_t count = 0;
  SHK_TRY(shk_parse_count(input.c_str(), 1, UINT64_MAX, &count, error));
  *result = std::to_string(count);
  return SHK_OK;
}

TEST(Units, Counts) {
  Check(Count, {{"1", "1"},
                {" 010\r\n", "10"},
                {"18446744073709551615", "18446744073709551615"},
                {"18446744073709551616", "!from 1 to"},
                {"18446744073709551617", "!from 1 to"},
                {"0", "!from 1 to"},
                {"", "!''"},
                {"-1", "!'-1'"},
                {"+1", "!whole"},
                {"1.0", "!whole"},
                {"1.", "!whole"},
                {"0x10", "!whole"},
                {"1 2", "!whole"},
                {"4k", "!whole"},
                {"\x1b[2J", "!'\\x1B[2J'"},
                {std::string(500, '9'), "!9...'"}});
}

shk_status_t Size(const std::string &input, std::string *result, shk_error_t *error) {
  uint64_t bytes = 0;
  SHK_TRY(shk_parse_size(input.c_str(), 0, UINT64_MAX, &bytes, error));
  *result = std::to_string(bytes);
  return SHK_OK;
}

TEST(Units, Sizes) {
  Check(Size, {{"0", "0"},
               {"8B", "8"},
               {"4k", "4096"},
               {"2M", "2097152"},
               {"8MB", "8388608"},
               {"1 GiB", "1073741824"},
               {"1.5m", "1572864"},
               {".5K", "512"},
               {"0.1K", "102"},
               {"1T", "1099511627776"},
               {"17179869183G", "18446744072635809792"},
               {"17179869185G", "!from 0 B to 16 EiB"},
               {"12junk", "!not a size"},
               {"-1", "!not a size"},
               {"1.024", "!not a size"},
               {"K", "!not a size"},
               {"1e6", "!not a size"},
               {"1KK", "!not a size"},
               {"nan", "!not a size"}});
}

shk_status_t Rate(const std::string &input, std::string *result, shk_error_t *error) {
  double rate = 0;
  SHK_TRY(shk_parse_rate(input.c_str(), &rate, error));
  *result = shk_rate_phrase(rate).text;
  return SHK_OK;
}

TEST(Units, Rates) {
  Check(Rate, {{"45GB/s", "45 GB/s"},
               {"400Gbit/s", "50 GB/s"},
               {"400Gb/s", "50 GB/s"},
               {"400 gbps", "50 GB/s"},
               {"100mbit", "12.5 MB/s"},
               {"1GiB/s", "1.074 GB/s"},
               {"8kb/s", "1 kB/s"},
               {"45gb/s", "!bytes or bits"},
               {"45", "!not a rate"},
               {"45GB", "!not a rate"},
               {"45G", "!not a rate"},
               {"0GB/s", "!from 1 B/s"},
               {"99999999999999999999999EiB/s", "!to 1 PB/s"},
               {"", "!not a rate"}});
}

shk_status_t Duration(const std::string &input, std::string *result, shk_error_t *error) {
  int64_t duration = 0;
  SHK_TRY(shk_parse_duration(input.c_str(), &duration, error));
  *result = std::to_string(duration) + "=" + shk_duration_phrase(duration).text;
  return SHK_OK;
}

TEST(Units, Durations) {
  Check(Duration, {{"5", "5000000000=5 s"},
                   {"0.3", "300000000=300 ms"},
                   {"2.9us", "2900=2.9 us"},
                   {"3\xC2\xB5s", "3000=3 us"},
                   {"90 min", "5400000000000=1.5 h"},
                   {"0", "0=0 ns"},
                   {"366d", "!longer than a year"},
                   {"-1", "!not a duration"},
                   {"inf", "!not a duration"},
                   {"1:30", "!not a duration"},
                   {"1h30m", "!not a duration"}});
}

shk_status_t Bool(const std::string &input, std::string *result, shk_error_t *error) {
  bool value = false;
  SHK_TRY(shk_parse_bool(input.c_str(), &value, error));
  *result = value ? "on" : "off";
  return SHK_OK;
}

TEST(Units, Booleans) {
  Check(Bool, {{"1", "on"},
               {"True\r", "on"},
               {"YES", "on"},
               {"0", "off"},
               {"off", "off"},
               {"2", "!none of"},
               {"", "!none of"},
               {"on off", "!none of"}});
}

shk_status_t Choice(const std::string &input, std::string *result, shk_error_t *error) {
  static const char *const choices[] = {"quick", "standard", "long", nullptr};
  uint32_t index = 0;
  SHK_TRY(shk_parse_choice(input.c_str(), choices, &index, error));
  *result = choices[index];
  return SHK_OK;
}

TEST(Suggest, OffersOnlyWhatIsClose) {
  Check(Choice, {{"LONG", "long"},
                 {"qiuck", "!did you mean quick?"},
                 {"lng", "!did you mean long?"},
                 {"sta", "!did you mean standard?"},
                 {std::string(99, 'q'), "!quick, standard, long"}});
  shk_suggestion_t unlike = {.word = "full"};
  shk_suggest_consider(&unlike, "quick");
  EXPECT_EQ(unlike.best, nullptr);
}

shk_status_t Ranks(const std::string &input, std::string *result, shk_error_t *error) {
  shk_ranklist_t list;
  SHK_TRY(shk_ranklist_parse(input.c_str(), SHK_MAX_RANKS, &list, error));
  *result = std::to_string(list.count) + ":";
  for (uint32_t first = 0, last = 0; first < list.count; first = ++last) {
    while (last + 1 < list.count && list.ranks[last + 1] == list.ranks[last] + 1) {
      last++;
    }
    *result += (first == 0 ? "" : ",") + std::to_string(list.ranks[first]);
    *result += last == first ? "" : "-" + std::to_string(list.ranks[last]);
  }
  shk_ranklist_free(&list);
  return SHK_OK;
}

TEST(Ranklist, KeepsOrderAndRepeats) {
  Check(Ranks, {{"0,8,1,8", "4:0,8,1,8"},
                {"7, 0-2 ,3", "5:7,0-3"},
                {"0-65535,0-65535", "131072:0-65535,0-65535"},
                {"0-65535,0-65535,0", "!more than 131072"},
                {"65536", "!from 0 to 65535"},
                {"3-1", "!backwards"},
                {"-1", "!'-1'"},
                {"1-", "!whole"},
                {"1,,2", "!empty"},
                {"1,", "!empty"},
                {"", "!empty"},
                {std::string(300, '0'), "!too long"}});
}

shk_status_t Expand(const std::string &input, std::string *result, shk_error_t *error) {
  shk_hostlist_t *hosts = nullptr;
  const shk_status_t status = shk_hostlist_parse(input.c_str(), &hosts, error);
  EXPECT_EQ(hosts == nullptr, status != SHK_OK);
  *result = Take(hosts);
  return status;
}

TEST(Hostlist, Expands) {
  Check(Expand, {{"", ""},
                 {"b,a b\tB\n", "b a B"},
                 {"n[8-10]", "n8 n9 n10"},
                 {"cn[1,3],host-[001-002]", "cn1 cn3 host-001 host-002"},
                 {"r[1-2]n[09-10]-ib", "r1n09-ib r1n10-ib r2n09-ib r2n10-ib"},
                 {"n[1, 2]", "n1 n2"},
                 {"192.0.2.[1-2],2001:db8::1", "192.0.2.1 192.0.2.2 2001:db8::1"},
                 {std::string(255, 'a'), std::string(255, 'a')}});
}

TEST(Hostlist, RefusesBadBracketsAndSizes) {
  Check(Expand, {{"n[3-1]", "!backwards"},
                 {"n[1-", "!not closed"},
                 {"n[]", "!brackets hold"},
                 {"n[-1]", "!brackets hold"},
                 {"n[1,]", "!brackets hold"},
                 {"n[[1]]", "!brackets hold"},
                 {"n[a-c]", "!brackets hold"},
                 {"n1]", "!not a host name"},
                 {"n[0-65536]", "!more than 65536"},
                 {"n[1-999999999999999999]", "!more than 65536"},
                 {"n[1-99999999999999999999]", "!18 digits"},
                 {"a[1-65536]b[1-65536]c[1-65536]d[1-65536]", "!more than 65536"},
                 {"a[1-40000],b[1-40000]", "!more than 65536"},
                 {"n[1][1][1][1][1][1][1][1][1][1][1][1][1][1][1][1][1]", "!16 brackets"},
                 {std::string(256, 'a'), "!longer than 255"},
                 {std::string(254, 'a') + "[10]", "!longer than 255"}});
}

TEST(Hostlist, ANameIsNeverAnOptionOrAShellWord) {
  for (const char *name :
       {"-oFoo", "a;b", "$(a)", "`a`", "a|b", "a&",  "a>b", "a'b", "a\"b", "a\\b", "a b",
        "a\n",   "*",   "~a",   "a=b", "u@a", "a/b", ".a",  "a:2", ":",    ""}) {
    EXPECT_EQ(shk_host_name_check(name, nullptr), SHK_ERR_INVALID) << name;
  }
}

shk_status_t Compress(const std::string &input, std::string *result, shk_error_t *error) {
  shk_hostlist_t *hosts = nullptr;
  SHK_TRY(shk_hostlist_parse(input.c_str(), &hosts, error));
  shk_text_t text = {};
  shk_hostlist_compress(hosts, &text);
  *result = Take(&text);
  shk_hostlist_destroy(hosts);
  return SHK_OK;
}

TEST(Hostlist, Compresses) {
  Check(Compress,
        {{"", ""},
         {"n1", "n1"},
         {"n10 n9 n8 login", "login,n[8-10]"},
         {"node[42-64,01-05,07-40]", "node[01-05,07-40,42-64]"},
         {"n[098-101]", "n[098-101]"},
         {"n9 n09 n010 n10", "n[9,09-10,010]"},
         {"n[1-3]-ib0.dc2", "n[1-3]-ib0.dc2"},
         {"r[1-2]n[1-2]", "r1n[1-2],r2n[1-2]"},
         {"r1n4 r2n4 r2n5", "r1n4,r2n[4-5]"},
         {"n1000000000000000000 n1000000000000000001", "n1000000000000000000,n1000000000000000001"},
         {"n[1-65536]", "n[1-65536]"}});
}

TEST(Hostlist, FindsEveryHostOfAFullList) {
  shk_hostlist_t *hosts = nullptr;
  ASSERT_EQ(shk_hostlist_parse("n[0-65535].lab", &hosts, nullptr), SHK_OK);
  for (uint32_t i = 0; i < SHK_MAX_HOSTS; i++) {
    uint32_t index = 0;
    ASSERT_TRUE(shk_hostlist_find(hosts, shk_hostlist_name(hosts, i), &index) && index == i);
  }
  EXPECT_FALSE(shk_hostlist_find(hosts, "n1", nullptr));
  EXPECT_EQ(shk_hostlist_add(hosts, "n1.lab", nullptr), SHK_OK);
  EXPECT_EQ(shk_hostlist_add(hosts, "other", nullptr), SHK_ERR_INVALID);
  shk_hostlist_destroy(hosts);
}

shk_status_t FindLoosely(const std::string &input, std::string *result, shk_error_t *error) {
  shk_hostlist_t *hosts = nullptr;
  SHK_TRY(shk_hostlist_parse("a.lab b c.east c.west d.lab d 192.0.2.1 10", &hosts, error));
  uint32_t index = 0;
  const shk_host_match_t match = shk_hostlist_find_loosely(hosts, input.c_str(), &index);
  *result = match == SHK_HOST_FOUND    ? shk_hostlist_name(hosts, index)
            : match == SHK_HOST_ABSENT ? "absent"
                                       : "ambiguous";
  shk_hostlist_destroy(hosts);
  return SHK_OK;
}

TEST(Hostlist, MatchesWithOrWithoutTheDomain) {
  Check(FindLoosely, {{"a", "a.lab"},
                      {"b.lab", "b"},
                      {"c", "ambiguous"},
                      {"c.west", "c.west"},
                      {"d", "d"},
                      {"d.lab", "d.lab"},
                      {"a.other", "absent"},
                      {"192", "absent"},
                      {"10.0.0.1", "absent"},
                      {"", "absent"}});
}

shk_status_t Domain(const std::string &input, std::string *result, shk_error_t *) {
  *result = shk_host_domain(input.c_str());
  return SHK_OK;
}

TEST(Hostlist, Domain) {
  Check(Domain, {{"a.lab.org", ".lab.org"}, {"a.lab", ".lab"}, {"a", ""}, {"10.0.0.1", ""}});
}

shk_status_t Lines(const std::string &input, std::string *result, shk_error_t *error) {
  shk_textfile_t file;
  SHK_TRY(shk_textfile_from_bytes("f", input.data(), input.size(), &file, error));
  while (const char *line = shk_textfile_next_line(&file)) {
    *result += std::to_string(file.line) + "<" + line + ">";
  }
  shk_textfile_free(&file);
  return SHK_OK;
}

TEST(Textfile, EveryEncodingGivesTheSameLines) {
  const std::string lines = "1<a>2<>3<b>";
  Check(Lines, {{"", ""},
                {"a\n\nb\n", lines},
                {"a\n\nb", lines},
                {"a\r\n\r\nb\r\n\x1A", lines},
                {"a\r\rb\r", lines},
                {"\xEF\xBB\xBF"
                 "a\n\n\xEF\xBB\xBF"
                 "b",
                 lines},
                {"\xFF\xFE"
                 "a\0\r\0\n\0\n\0b\0"s,
                 lines},
                {"\xFE\xFF\0a\0\n\0\n\0b"s, lines},
                {"a\0\n\0\n\0b\0"s, "!f:1: has a NUL byte; save it as UTF-8"},
                {"\0a\0\n\0\n\0b"s, "!f:1: has a NUL byte; save it as UTF-8"},
                {"\xFF\xFE", ""},
                {"\xFF\xFE\xE9\0\xAC\x20\x3D\xD8\0\xDE"s, "1<\u00E9\u20AC\U0001F600>"},
                {"caf\xE9", "1<caf\xE9>"},
                {"one\ntwo\0\n"s, "!f:2: has a NUL"},
                {"\xFF\xFE"
                 "a",
                 "!damaged UTF-16"},
                {"\xFF\xFE\x3D\xD8", "!damaged UTF-16"},
                {"\xFF\xFE\0\xDE"s, "!damaged UTF-16"}});
}

TEST(Textfile, ConvertsUtf16ThatIsLongerThanOneBuffer) {
  std::string utf16 = "\xFF\xFE";
  std::string utf8;
  for (int i = 0; i < 50000; i++) {
    utf16 += "\xAC\x20\x3D\xD8\0\xDE"s;
    utf8 += "\u20AC\U0001F600";
  }
  shk_textfile_t file;
  ASSERT_EQ(shk_textfile_from_bytes("f", utf16.data(), utf16.size(), &file, nullptr), SHK_OK);
  EXPECT_TRUE(shk_text_get(&file.text) == utf8);
  shk_textfile_free(&file);
}

shk_status_t ReadPath(const std::string &path, std::string *result, shk_error_t *error) {
  shk_textfile_t file;
  SHK_TRY(shk_textfile_read(path.c_str(), 4, &file, error));
  *result = shk_text_get(&file.text);
  shk_textfile_free(&file);
  return SHK_OK;
}

std::string WriteFile(const std::string &name, const std::string &bytes) {
  const std::string path = testing::TempDir() + name;
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  EXPECT_EQ(write(descriptor, bytes.data(), bytes.size()), static_cast<ssize_t>(bytes.size()));
  close(descriptor);
  return path;
}

TEST(Textfile, ReadsOnlyFilesWithinTheLimit) {
  Check(ReadPath, {{WriteFile("fits", "1234"), "1234"},
                   {WriteFile("large", "12345"), "!limit of 4 B"},
                   {"/dev/zero", "!/dev/zero: is a device"},
                   {testing::TempDir(), "!is a folder"},
                   {"-", "!-: cannot be read: No such file"}});
}

TEST(Textfile, APipeMustEndInTimeAndWithinTheLimit) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  shk_textfile_t file;
  shk_error_t error;
  const int64_t soon = shk_clock_ns() + SHK_MILLISECOND;
  EXPECT_EQ(shk_textfile_read_stream("p", ends[0], 4, soon, &file, &error), SHK_ERR_INVALID);
  EXPECT_STREQ(error.text, "p: gave up waiting for its end");
  const std::string path = "/proc/self/fd/" + std::to_string(ends[0]);
  ASSERT_EQ(write(ends[1], "12345", 5), 5);
  Check(ReadPath, {{path, "!limit of 4 B"}});
  ASSERT_EQ(write(ends[1], "a\r\n", 3), 3);
  close(ends[1]);
  Check(ReadPath, {{path, "a\n"}});
  close(ends[0]);
}

shk_status_t Hostfile(const std::string &input, std::string *result, shk_error_t *error) {
  shk_hostlist_t *hosts = nullptr;
  const shk_status_t status = shk_hostfile_read(WriteFile("hosts", input).c_str(), &hosts, error);
  *result = Take(hosts);
  return status;
}

TEST(Hostfile, ReadsEachLaunchersForm) {
  Check(Hostfile, {{"b\nb\na\nb", "b a"},
                   {"\xEF\xBB\xBF"
                    "a\r\n\r\n\tb  # note\r\nc#note",
                    "a b c"},
                   {"a slots=2 max_slots=4\nb slots = 2\na\na:2", "a b"},
                   {"a:2 binding=user:0,1 user=x\nb ifhn=b-ib", "a b"},
                   {"a 4 b 2", "a b"},
                   {"me@a slots=2 slots_max=2\nme@b:4\nme@n[1-2],you@a", "a b n1 n2"},
                   {"n[1, 2]:4\nn[3-4], m slots=2", "n1 n2 n3 n4 m"},
                   {"2001:db8::1 slots=2\n192.0.2.1:2", "2001:db8::1 192.0.2.1"}});
}

TEST(Hostfile, ErrorsNameTheLine) {
  Check(Hostfile,
        {{"a slots=2\nb\na slots=4", "!hosts:3: a has 4 slots on line 3, but 2 on line 1"},
         {"a\na:2\n[a]", "!hosts:3:"},
         {"a:2 slots=3", "!two slot counts"},
         {"a slots=4 max_slots=2", "!more than max_slots"},
         {"a slots=0", "!slot count"},
         {"me@", "!is not a host name"},
         {"me@-oFoo", "!is not a host name"},
         {"a:x", "!slot count"},
         {"a:", "!slot count"},
         {":2", "!has no host"},
         {"a slot=2", "!did you mean slots?"},
         {"a\nn[3-1]", "!hosts:2: 'n[3-1]'"},
         {"a\n-oFoo", "!hosts:2: '-oFoo'"},
         {"My hosts\na", "!hosts:1: unexpected 'hosts'"},
         {"192.0.2.1 a", "!unexpected 'a'"},
         {"a 4 b", "!unexpected 'b'"},
         {"a,4", "!is a number"},
         {"# none\n", "!hosts: names no host"},
         {"a[1-40000]\nb[1-40000]", "!hosts:2: more than"}});
}

shk_status_t Lsf(const std::string &input, std::string *result, shk_error_t *error) {
  shk_hostlist_t *hosts = nullptr;
  const shk_status_t status = shk_hostfile_parse_lsf(input.c_str(), &hosts, error);
  *result = Take(hosts);
  return status;
}

TEST(Hostfile, LsfMayListAHostAgain) {
  Check(Lsf, {{"a 1 b 4 a 8 ", "a b"}, {"a 1 b", "!unexpected 'b'"}, {" ", "!names no host"}});
}

}  // namespace
