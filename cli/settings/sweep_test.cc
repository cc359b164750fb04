#include "cli/settings/sweep.h"

#include <gtest/gtest.h>

#include <cstring>
#include <string>
#include <vector>

#include "cli/settings/drop_in.h"

namespace {

using std::to_string;

// Words separated by spaces, as an array that ends with NULL. A '~' is a space within a word.
struct Words {
  explicit Words(const std::string &line) : text(line) {
    for (char &letter : text) {
      letter = letter == ' ' ? '\0' : letter == '~' ? ' ' : letter;
    }
    for (size_t at = 0; at < text.size(); at += strlen(pointers.back()) + 1) {
      pointers.push_back(text.c_str() + at);
    }
    pointers.push_back(nullptr);
  }
  std::string text;
  std::vector<const char *> pointers;
};

std::string Describe(const shk_settings_t &settings, const shk_sweep_t &sweep, uint32_t ranks) {
  const shk_coll_options_t &options = settings.coll;
  std::string text =
      std::string(" ") + sweep.name + (sweep.sizes_are_inputs ? " inputs" : " sizes");
  for (uint32_t i = 0; i < sweep.size_count && i < 9; i++) {
    text += (i == 0 ? "=" : ",") + to_string(shk_sweep_size(&sweep, i));
  }
  text += " colors=";
  for (uint32_t rank = 0; rank < ranks && rank < 9; rank++) {
    const uint64_t color = shk_sweep_color(&sweep, rank);
    text += color == SHK_NO_COLOR ? "-" : to_string(color);
  }
  const auto add = [&](const char *name, double value) {
    text += std::string(" ") + name + "=" + to_string(static_cast<int64_t>(value));
  };
  add("root", sweep.first_root), add("roots", sweep.root_count), add("routing", sweep.routing);
  add("iters", sweep.iterations), add("average", sweep.average), add("rotates", sweep.rotates);
  add("in_place", sweep.in_place), add("types", options.types), add("ops", sweep.ops);
  add("checks", options.checks), add("least", options.least_bus_rate);
  add("out", options.scale_out_rate), add("ranks", settings.where.ranks);
  add("per_node", settings.where.ranks_per_node), add("rank", settings.where.comm_rank);
  add("each", settings.where.ranks_per_process), add("endless", sweep.is_endless);
  add("graph", options.graph_launches);
  return text + " " + settings.transport + " " +
         (settings.where.comm_id == nullptr ? "launched" : settings.where.comm_id) + " ";
}

struct Case {
  const char *line;  // starts with the program's name, or else with coll's arguments
  const char *variables;
  const char *expected;
  uint32_t launched = 0;
};

// With 6 ranks, unless the case says how many.
void Check(shk_status_t expected, std::initializer_list<Case> cases) {
  for (const Case &row : cases) {
    const Words given(row.line), env(row.variables);
    const char *implied[SHK_MOST_IMPLIED_ARGUMENTS];
    const int count = shk_drop_in_arguments(given.text.c_str(), implied);
    std::vector<const char *> words(implied, implied + std::max(count, 1));
    words.insert(words.end(), given.pointers.begin() + (count > 0), given.pointers.end() - 1);

    shk_settings_t settings;
    shk_sweep_t sweep = {};
    shk_error_t error = {};
    shk_status_t status = shk_settings_parse(static_cast<int>(words.size()), words.data(),
                                             env.pointers.data(), &settings, &error);
    if (status == SHK_OK) {
      status = shk_drop_in_apply(&settings, env.pointers.data(), row.launched, &error);
    }
    const uint32_t ranks = settings.where.ranks > 0 ? settings.where.ranks : 6;
    status = status == SHK_OK ? shk_sweep_resolve(&settings, ranks, &sweep, &error) : status;
    const std::string text = status == SHK_OK ? Describe(settings, sweep, ranks) : error.text;
    EXPECT_TRUE(status == expected && text.find(row.expected) != text.npos)
        << row.variables << " " << row.line << "\nwanted: " << row.expected << "\ngave:   " << text;
    shk_sweep_free(&sweep);
    shk_settings_free(&settings);
  }
}

TEST(Sweep, HasEachToolsDefaults) {
  Check(SHK_OK, {{"", "", " broadcast inputs=33554432 colors=000000 root=0 roots=1"},
                 {"hccl_demo reduce", "", " average=4 "},
                 {"bin/hccl_demo", "",
                  " iters=10 average=3 rotates=1 in_place=0 types=128 ops=1 checks=1 "},
                 {"all_gather", "", " all_gather sizes=33554432 "},
                 {"all_gather", "", " iters=10 average=1 rotates=0 in_place=1 "},
                 {"/x/alltoall_perf", "HCCL_DEMO_TEST=reduce", " all2all sizes=33554432 "},
                 {"reduce_perf", "", " iters=20 average=1 rotates=0 in_place=1 "},
                 {"sendrecv", "", " routing=0 "},
                 {"send_recv", "", " routing=1 "}});
}

TEST(Sweep, StepsThroughSizesAsEachToolDoes) {
  Check(SHK_OK, {{"reduce -b 64M -e 70M -i 2M", "", " sizes=67108864,69206016,71303168,73400320 "},
                 {"reduce -b 4k -e 0.0625M -f 4", "", " sizes=4096,16384,65536 "},
                 {"reduce -b 8 -e 100 -f 3 -i 0", "", " sizes=8,24,72 "},
                 {"reduce -b 1GiB", "", " sizes=1073741824 "},
                 {"reduce -e 8MB", "", " sizes=8388608 "},
                 {"reduce -b 4G -e 256G -f 2147483647", "", " sizes=4294967296 "},
                 {"", "HCCL_DEMO_TEST_SIZE=32M", " inputs=33554432 "},
                 {"reduce", "HCCL_DEMO_TEST_SIZE=0x10", " inputs=16 "},
                 {"", "HCCL_SIZE_RANGE_MIN=4 HCCL_SIZE_RANGE_MAX=64 HCCL_SIZE_RANGE_INC=2",
                  " inputs=4,16,64 "},
                 {"", "HCCL_SIZE_RANGE_MIN=0 HCCL_SIZE_RANGE_MAX=64 HCCL_DEMO_TEST_SIZE=16",
                  " inputs=16,32,64 "},
                 {"-f 8", "HCCL_SIZE_RANGE_MIN=1 HCCL_SIZE_RANGE_MAX=64", " inputs=1,8,64 "},
                 {"--size 8", "HCCL_SIZE_RANGE_MIN=4 HCCL_SIZE_RANGE_MAX=64", " inputs=8 "},
                 {"-b 8 -e 16", "HCCL_DEMO_TEST_SIZE=4 HCCL_SIZE_RANGE_INC=1", " sizes=8 "},
                 {"", "HCCL_DEMO_TEST_SIZE=4 SHAKEDOWN_MAXBYTES=8", " sizes=8 "}});
}

TEST(Sweep, KeepsTheMeaningOfValues) {
  Check(SHK_OK, {{"", "HCCL_DEMO_CHECK_CORRECTNESS=true", " checks=1 "},
                 {"", "HCCL_DEMO_CHECK_CORRECTNESS=0", " checks=0 "},
                 {"-c 3 -n 0x10", "HCCL_DEMO_TEST_LOOP=5", " iters=16 "},
                 {"", "HCCL_DEMO_SAME_BUFFERS=true", " rotates=0 "},
                 {"", "HCCL_DEMO_MPI_REQUESTED=yes", " mpi "},
                 {"--transport fabric", "HCCL_DEMO_MPI_REQUESTED=1", " fabric "},
                 {"all_reduce -d all -o all", "", " types=1023 ops=31 "},
                 {"gather -o all", "HCCL_DATA_TYPE=bfloat16", " types=512 ops=1 "},
                 {"gather -r all", "", " root=0 roots=6 "},
                 {"all_gather -r -1", "", " root=0 roots=1 "},
                 {"hccl_demo -a 3 -G 0 -V 16 -T 9", "", " average=3 "},
                 {"", "NCCL_TESTS_MIN_BW=1.5", " least=1500000000 "},
                 {"--min-busbw 8Gbit/s", "", " least=1000000000 "},
                 {"", "HCCL_EXPECTED_SCALEOUT_BW=12500000000", " out=12500000000 "},
                 {"scale_validation --scaleout-bw 1.5m", "", " out=1500000 "},
                 {"", "HCCL_EXPECTED_SCALEOUT_BW=0", " out=0 "}});
}

TEST(Sweep, FormsGroups) {
  Check(SHK_OK,
        {{"", "NCCL_TESTS_SPLIT=MOD~2", " colors=010101 "},
         {"", "NCCL_TESTS_SPLIT=/4", " colors=000011 "},
         {"", "NCCL_TESTS_SPLIT=and~0b110", " colors=002244 "},
         {"", "NCCL_TESTS_SPLIT=|0x1", " colors=113355 "},
         {"--ranks 9", "NCCL_TESTS_SPLIT=%3 NCCL_TESTS_SPLIT_MASK=a", " colors=002200228 "},
         {"--split %3", "NCCL_TESTS_SPLIT_MASK=1", " colors=012012 "},
         {"gather -r all --split DIV~4", "", " roots=2 "},
         {"-r 4", "HCCL_DEMO_CUSTOM_COMM=4,1,1,2", " colors=-00-0- root=2 "},
         {"", "HCCL_DEMO_CUSTOM_COMM=4,1", " root=0 "},
         {"send_recv", "HCCL_RANKS_LIST=0,5,1,5", " colors=00---0 root=0 roots=1 routing=2"},
         {"reduce", "HCCL_RANKS_LIST=0,5", " colors=000000 "}});
}

TEST(DropIn, CountsRanksAsEachToolDoes) {
  Check(SHK_OK, {{"all_reduce_perf -g 4 -t 2", "", " ranks=0 per_node=8 "},
                 {"-g 2 --ranks 3", "", " ranks=6 per_node=0 "},
                 {"-g 2", "", " per_node=0 rank=0 each=2 ", 1},
                 {"-g 2 --hosts a,b", "", " per_node=2 rank=0 each=0 ", 1},
                 {"-g 4 -t 2", "", " per_node=0 rank=0 each=8 ", 2},
                 {"-g 1", "", " per_node=0 ", 8},
                 {"", "HCCL_COMM_ID=a:1 HCCL_RANK=2 HCCL_NRANKS=4",
                  " ranks=4 per_node=0 rank=2 each=0 endless=0 graph=0 auto a:1", 2},
                 {"--mpi", "HCCL_COMM_ID=a:1 HCCL_RANK=2 HCCL_NRANKS=4", " mpi launched", 2},
                 {"", "HCCL_COMM_ID=a:1", " launched"},
                 {"", "HCCL_NRANKS=3", " ranks=3 "},
                 {"--hosts a,b", "HCCL_RANKS_PER_NODE=8", " per_node=8 "}});
}

// The flags are those of scripts by AWS, Azure, CoreWeave, Google, Nebius, NVIDIA and Oracle.
TEST(DropIn, TakesTheCommandLinesOfClouds) {
  Check(
      SHK_OK,
      {{"all_reduce_perf -b 8 -e 16G -f 2 -g 1 -c 1 -n 100", "NCCL_TESTS_SPLIT_MASK=0x0",
        " iters=100 ", 6},
       {"all_reduce_perf -g 8 -b 256M -e 256M", "", " each=8 ", 2},
       {"all_reduce_perf -b1K -f2 -g1 -e 4G", "", " sizes=1024,2048,", 6},
       {"all_reduce_perf -b 8 -e 8G -f 2 -g 1 -c 0 -n 20 -w 5 -G 20 -d float", "", " graph=20 ", 6},
       {"all_gather_perf -b 1M -e 8G -f 2 -g 2 -w 5 --iters 100", "", " each=2 ", 3},
       {"all_reduce_perf_mpi -b 512M -e 8G -f 2 -g 1", "", " all_reduce sizes=536870912,", 6},
       {"all_reduce_perf -b 8G -e 8G -f 2 -g 8 -N 0", "", " each=8 endless=1 ", 1},
       {"all_reduce_perf -b 1 -e 1 -g 1 -N 0", "", " per_node=1 rank=0 each=0 endless=1 "},
       {"all_reduce_perf_mpi -b 21M -e 672M -d half -G 1 -f 2", "", " graph=1 ", 6},
       {"all_gather_perf_mpi --nthreads 1 --ngpus 8 --minbytes 1k --maxbytes 16G --stepbytes 1M "
        "--op sum --datatype float --root 0 --iters 100 --warmup_iters 50 --agg_iters 1 "
        "--average 1 --parallel_init 0 --check 1 --blocking 1 --cudagraph 0 --stepfactor 2",
        "", " all_gather sizes=1024,2048,", 2},
       {"all_gather_perf_mpi -b 4M -e 256M -f 2 -g 1 -p 1", "", " all_gather ", 6},
       {"all_reduce_perf -b1G -e10G -i9663676416 -n 100", "", " sizes=1073741824,10737418240 ", 6},
       {"alltoall_perf -f 2 -g 1 -c 0 -n 50", "", " checks=0 ", 6}});
}

TEST(Sweep, RefusalsNameTheFlagOrVariable) {
  Check(
      SHK_ERR_INVALID,
      {{"all_redcue", "", "did you mean all_reduce?"},
       {"barrier", "", "'barrier'"},
       {"hypercube_perf", "", "'hypercube_perf'"},
       {"", "HCCL_DEMO_TEST=x", "HCCL_DEMO_TEST: 'x'"},
       {"-b 12junk", "", "-b/--minbytes: '12junk'"},
       {"-b -1", "", "-b/--minbytes: '-1'"},
       {"-e 17179869185G", "", "-e/--maxbytes: "},
       {"-b 1G -e 1M", "", "-b/--minbytes (1073741824 bytes) is above -e/--maxbytes"},
       {"-b 0 -f 2", "", "-f/--stepfactor: multiplying"},
       {"reduce -i 0", "", "-i/--stepbytes: a step of 0"},
       {"-b 1 -e 1G -i 1", "", "the limit is 65536"},
       {"scale_validation -N 0", "", "-N/--run_cycles: 0 does not apply"},
       {"-N 2147483647", "", "the limit is 250000"},
       {"-b 8 --size 8", "", "-b/--minbytes and --size exclude"},
       {"", "HCCL_SIZE_RANGE_INC=0", "HCCL_SIZE_RANGE_INC: '0'"},
       {"", "HCCL_SIZE_RANGE_MIN=9 HCCL_SIZE_RANGE_MAX=8", "is above HCCL_SIZE_RANGE_MAX"},
       {"", "HCCL_DEMO_TEST_LOOP=010", "HCCL_DEMO_TEST_LOOP: '010' may mean octal"},
       {"", "HCCL_DEMO_CHECK_CORRECTNESS=maybe", "HCCL_DEMO_CHECK_CORRECTNESS: 'maybe'"},
       {"", "HCCL_REDUCTION_OP=mulsum", "HCCL_REDUCTION_OP: 'mulsum'"},
       {"-d f8e4m3", "", "-d/--datatype: 'f8e4m3'"},
       {"", "HCCL_DEMO_TEST_ROOT=6", "HCCL_DEMO_TEST_ROOT: there is no rank 6"},
       {"-r 2 --split /4", "", "the smallest group's ranks are 0 to 1"},
       {"", "NCCL_TESTS_SPLIT=MOD~0", "NCCL_TESTS_SPLIT: 'MOD 0' divides by zero"},
       {"--split DIV~0", "", "--split: 'DIV 0' divides by zero"},
       {"--split &0b", "", "--split: '&0b'"},
       {"--split &0xZZ", "", "--split: '&0xZZ'"},
       {"--split=", "", "--split: ''"},
       {"", "NCCL_TESTS_SPLIT=", "NCCL_TESTS_SPLIT is empty"},
       {"", "NCCL_TESTS_SPLIT_MASK=0xZZ", "NCCL_TESTS_SPLIT_MASK: '0xZZ'"},
       {"", "NCCL_TESTS_MIN_BW=fast", "NCCL_TESTS_MIN_BW: 'fast'"},
       {"", "HCCL_DEMO_CUSTOM_COMM=0,6", "HCCL_DEMO_CUSTOM_COMM: "},
       {"", "HCCL_DEMO_CUSTOM_COMM=0 NCCL_TESTS_SPLIT=%2", "cannot be used with NCCL_TESTS_SPLIT"},
       {"scale_validation", "HCCL_DEMO_CUSTOM_COMM=0,1", "cannot be used with scale_validation"},
       {"send_recv", "HCCL_RANKS_LIST=0,1,2", "HCCL_RANKS_LIST: 3 ranks do not make"},
       {"reduce --ranks-list 0,1", "", "--ranks-list cannot be used with reduce"},
       {"reduce --scaleout-bw 1G", "", "--scaleout-bw does not apply to reduce"},
       {"scale_validation -J a.json", "", "-J/--output_file does not apply"},
       {"-J a.txt", "", "does not end in .json"},
       {"-G 2 -z 1", "", "-G/--cudagraph cannot be used with -z/--blocking"},
       {"-R 2", "", "-R/--local_register: '2' cannot be honoured"},
       {"-g 8 --mpi", "", "-g/--ngpus cannot be honoured", 2},
       {"-t 256 -g 257", "", "past the limit"},
       {"", "HCCL_RANK=0 HCCL_NRANKS=2", "HCCL_COMM_ID is not"},
       {"", "HCCL_RANK=0 HCCL_COMM_ID=a:1", "HCCL_NRANKS is not"},
       {"", "HCCL_NRANKS=2 HCCL_COMM_ID=a:1", "HCCL_RANK is not"},
       {"", "HCCL_RANK=2 HCCL_NRANKS=2 HCCL_COMM_ID=a:1", "HCCL_RANK: '2'"},
       {"", "HCCL_RANK=0 HCCL_DEMO_MPI_REQUESTED=1", "HCCL_DEMO_MPI_REQUESTED asks for MPI"}});
}

TEST(Sweep, LimitsARanksRoutes) {
  std::string line = "send_recv --ranks-list 0,1";
  for (int i = 1; i < SHK_MAX_ROUTES; i++) {
    line += ",2,1";
  }
  Check(SHK_OK, {{line.c_str(), "", " routing=2 "}});
  line += ",3,1";
  Check(SHK_ERR_INVALID, {{line.c_str(), "", "rank 1 receives more than 64 times"}});
}

TEST(BlockCount, IsWhatEachToolWouldUse) {
  const struct {
    shk_collective_t collective;
    uint64_t size;
    uint32_t ranks;
    uint64_t of_buffer, of_input;
  } rows[] = {{SHK_ALL_REDUCE, 1001, 3, 250, 250},
              {SHK_ALL_GATHER, 1000, 3, 80, 250},
              {SHK_REDUCE_SCATTER, 1000, 3, 80, 83},
              {SHK_ALL2ALL, 24, 3, 2, 2},
              {SHK_REDUCE_SCATTER, 4, 7, 0, 0},
              {SHK_GATHER, UINT64_C(1) << 36, 2, UINT64_C(1) << 33, UINT64_C(1) << 34}};
  for (const auto &row : rows) {
    const shk_call_t call = {.collective = row.collective, .type = SHK_TYPE_FLOAT};
    EXPECT_EQ(shk_block_count(&call, row.size, false, row.ranks), row.of_buffer) << row.size;
    EXPECT_EQ(shk_block_count(&call, row.size, true, row.ranks), row.of_input) << row.size;
  }
}

}  // namespace
