// Several processes run these tests in step; ranks_test.sh starts them.
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstring>
#include <string>
#include <vector>

#include "core/base/clock.h"
#include "core/base/text.h"
#include "transport/checks/coll/driver.h"
#include "transport/collectives/builtin.h"
#include "transport/mpi/communicator.h"
#include "transport/nccl/communicator.h"

namespace {

constexpr shk_wait_policy_t kLongWaitPolicy = {.timeout_ns = 30 * SHK_SECOND};

std::string Variable(const char *name) {
  const char *value = getenv(name);
  return value != nullptr ? value : "";
}

const bool kOverMpi = Variable("SHK_BACKEND") == "mpi";
const bool kOverNccl = Variable("SHK_BACKEND") == "nccl";
const uint32_t kRanks = std::stoul(Variable("SHK_RANKS"));
// The reverse of the launcher's order, which must not matter.
const uint32_t kRank =
    kRanks - 1 -
    std::stoul(Variable("SHK_RANK") + Variable("OMPI_COMM_WORLD_RANK") + Variable("PMI_RANK"));

shk_transport_t *transport;
shk_endpoint_t *endpoint;
std::vector<shk_address_t> addresses(kRanks);
uint32_t step;
shk_error_t error;

// Waits until every rank has got here, and swaps addresses through files.
void Meet(const std::string &occasion, shk_endpoint_t *own = endpoint) {
  const std::string stem = Variable("SHK_MEETING_PLACE") + "/" + occasion;
  const std::string mine = stem + std::to_string(kRank);
  FILE *file = fopen((mine + ".new").c_str(), "w");
  ASSERT_NE(file, nullptr);
  fwrite(shk_endpoint_address(own), sizeof(shk_address_t), 1, file);
  fclose(file);
  rename((mine + ".new").c_str(), mine.c_str());
  const int64_t deadline = shk_clock_ns() + kLongWaitPolicy.timeout_ns;
  for (uint32_t rank = 0; rank < kRanks; rank++) {
    while ((file = fopen((stem + std::to_string(rank)).c_str(), "r")) == nullptr) {
      ASSERT_LT(shk_clock_ns(), deadline) << "rank " << rank << " never came";
      shk_endpoint_progress(endpoint);
      shk_sleep_ns(SHK_MILLISECOND);
    }
    EXPECT_EQ(fread(&addresses[rank], sizeof(shk_address_t), 1, file), 1U);
    fclose(file);
  }
}

class World : public testing::Environment {
  void SetUp() override {
    shk_transport_config_t config = {.single_host = true,
                                     .rank = kRank,
                                     .ranks = kRanks,
                                     .local_rank = kRank,
                                     .local_ranks = kRanks,
                                     .timeout_ns = kLongWaitPolicy.timeout_ns};
    shk_copy_text(config.backend, sizeof config.backend, Variable("SHK_BACKEND").c_str());
    shk_copy_text(config.provider, sizeof config.provider, Variable("SHK_PROVIDER").c_str());
    ASSERT_EQ(shk_transport_open(&config, &transport, &error), SHK_OK) << error.text;
    ASSERT_EQ(shk_endpoint_open(transport, 0, kRanks, &endpoint, &error), SHK_OK) << error.text;
    Meet("start");
  }
  void TearDown() override {
    Meet("end");
    shk_endpoint_close(endpoint);
    shk_transport_close(transport, true);
  }
};

const auto *const kWorld = testing::AddGlobalTestEnvironment(new World);

// The ranks from `first` on, `stride` apart, on MPI's collectives or on ours; or on NCCL's, which
// need an endpoint for each group.
class Group {
 public:
  explicit Group(bool mpi = kOverMpi, uint32_t first = 0, uint32_t stride = 1) {
    if (kOverNccl) {
      EXPECT_EQ(shk_endpoint_open(transport, 0, kRanks, &endpoint_, &error), SHK_OK) << error.text;
      Meet("group" + std::to_string(step++) + "-", endpoint_);
    }
    std::vector<shk_address_t> members;
    for (uint32_t rank = first; rank < kRanks; rank += stride) {
      members.push_back(addresses[rank]);
    }
    const shk_group_t group = {members.data(), uint32_t(members.size()), kRank / stride, step};
    step += shk_group_steps(group.ranks);
    auto *create = mpi ? shk_mpi_communicator_create : shk_builtin_communicator_create;
    if ((kOverNccl ? shk_nccl_communicator_create : create)(endpoint_, &group, &kLongWaitPolicy,
                                                            &self_, &error) != SHK_OK) {
      throw std::runtime_error(error.text);
    }
  }
  ~Group() {
    self_->ops->destroy(self_);
    if (kOverNccl) {
      Meet("parting" + std::to_string(step++) + "-");
      shk_endpoint_close(endpoint_);
    }
  }
  shk_communicator_t *get() const { return self_; }

  // One checked operation; send_recv goes round the ring.
  shk_coll_request_t Request(int collective, uint64_t count, int type = SHK_TYPE_FLOAT,
                             int op = SHK_OP_SUM, bool in_place = false) const {
    const uint32_t rank = self_->rank, ranks = self_->ranks;
    return {.call = {.collective = shk_collective_t(collective),
                     .type = shk_type_t(type),
                     .op = shk_op_t(op),
                     .root = uint32_t(type + op + count) % ranks,
                     .count = count,
                     .in_place = in_place,
                     .routes = {1, 1, {(rank + 1) % ranks}, {(rank + ranks - 1) % ranks}}},
            .seed = count * 1000 + collective * 100 + type * 10 + op,
            .aggregated = 1,
            .buffer_sets = 1,
            .checks = 1};
  }

  shk_coll_result_t Measure(const shk_coll_request_t &request) {
    const shk_coll_observer_t observer = {Keep, &output};
    output.assign(shk_type_size(request.call.type), 0);
    shk_coll_result_t result;
    if (shk_coll_measure(self_, &request, &observer, &result, &error) != SHK_OK) {
      throw std::runtime_error(error.text);
    }
    return result;
  }

  std::string output;  // of the last check

 private:
  // Until then, the string is one element long.
  static void Keep(void *context, bool is_output, const void *elements, size_t count) {
    auto *kept = static_cast<std::string *>(context);
    if (is_output) {
      kept->assign(static_cast<const char *>(elements), count * kept->size());
    }
  }

  shk_endpoint_t *endpoint_ = endpoint;
  shk_communicator_t *self_;
};

std::string Describe(const shk_call_t &call) {
  return std::string(shk_collective_info(call.collective)->name) + " of " +
         std::to_string(call.count) + " " + shk_type_info(call.type)->name + " " +
         shk_op_name(call.op) + (call.in_place ? " in place" : "") + " on rank " +
         std::to_string(kRank);
}

bool HasOutput(const shk_call_t &call) {
  return !shk_collective_info(call.collective)->output.root_only || call.root == kRank;
}

bool HasOutputFrom(const shk_call_t &call, uint32_t sender) {
  const shk_collective_info_t *info = shk_collective_info(call.collective);
  bool found = info->reduces;
  for (uint32_t block = 0; block < shk_call_blocks(&call, info->output, kRanks); block++) {
    found = found || shk_call_sender(&call, kRank, kRanks, block) == sender;
  }
  return found && HasOutput(call);
}

// All that have data, but for any that the back end refuses.
std::vector<int> Collectives() {
  std::vector<int> all;
  for (int collective = 0; collective < SHK_BARRIER; collective++) {
    if (!kOverNccl || shk_collective_info(shk_collective_t(collective))->in_nccl) {
      all.push_back(collective);
    }
  }
  return all;
}

// Over MPI on three ranks, each request goes through both back ends, which must give the same
// bytes. At the other counts each is held to the same exact answers, ours in the fabric's test.
const bool kCompares = kOverMpi && kRanks == 3;

class EveryBackEnd : public testing::Test {
 protected:
  void ExpectRight(const shk_coll_request_t &request) {
    SCOPED_TRACE(Describe(request.call));
    const shk_coll_result_t result = theirs_.Measure(request);
    EXPECT_EQ(result.wrong.count, 0U);
    EXPECT_EQ(result.checked_bytes > 0, HasOutput(request.call) && request.call.count > 0);
    if (kCompares) {
      EXPECT_EQ(ours_.Measure(request).wrong.count, 0U);
      EXPECT_TRUE(theirs_.output == ours_.output);
    }
  }

  Group ours_{false}, theirs_;
};

TEST_F(EveryBackEnd, IsRightForEveryCollectiveTypeAndOperation) {
  for (int collective : Collectives()) {
    const bool reduces = shk_collective_info(shk_collective_t(collective))->reduces;
    for (int type = 0; type < SHK_TYPE_COUNT; type++) {
      for (int op = 0; op < (reduces ? SHK_OP_COUNT : 1); op++) {
        ExpectRight(ours_.Request(collective, 37, type, op, (type + op) % 2 == 1));
      }
    }
  }
}

// Nothing, fewer elements than ranks, one chunk, several in flight, and more than fit in flight.
TEST_F(EveryBackEnd, IsRightAtEverySizeInPlaceAndOutOfPlace) {
  for (int collective : Collectives()) {
    for (uint64_t count : {0, 1, 4099, 9001, 530001}) {
      if (count > 100000 && (kRanks != 3 || kOverMpi)) {
        continue;
      }
      ExpectRight(ours_.Request(collective, count, SHK_TYPE_DOUBLE, SHK_OP_SUM, false));
      ExpectRight(ours_.Request(collective, count, SHK_TYPE_INT64, SHK_OP_AVG, true));
    }
  }
}

TEST_F(EveryBackEnd, FollowsAListOfRoutes) {
  shk_coll_request_t request = ours_.Request(SHK_SEND_RECV, 20001);
  shk_routes_t &routes = request.call.routes;
  routes = {.send_count = 2, .to = {0, 0}};
  for (uint32_t i = 0; kRank == 0 && i < 2 * kRanks; i++) {
    routes.from[routes.receive_count++] = i % kRanks;
  }
  const shk_coll_result_t result = theirs_.Measure(request);
  EXPECT_EQ(result.wrong.count, 0U);
  EXPECT_EQ(result.checked_bytes, routes.receive_count * 20001U * 4);
}

TEST_F(EveryBackEnd, SplitsWhatOneMpiCallCannotHold) {
  shk_mpi_communicator_limit(theirs_.get(), 256);
  for (int collective : Collectives()) {
    ExpectRight(ours_.Request(collective, 71, SHK_TYPE_FLOAT, SHK_OP_AVG, false));
    ExpectRight(ours_.Request(collective, 131, SHK_TYPE_HALF, SHK_OP_SUM, true));
  }
}

TEST(Groups, RunSideBySide) {
  Group half(kOverMpi, kRank % 2, 2);
  for (int collective : Collectives()) {
    shk_coll_request_t request = half.Request(collective, 9001);
    request.seed += kRank % 2;
    EXPECT_EQ(half.Measure(request).wrong.count, 0U) << Describe(request.call);
  }
}

TEST(Driver, TimesAndChecksAtEveryPace) {
  Group all;
  for (int pace = 0; pace < SHK_PACE_COUNT; pace++) {
    shk_coll_request_t request = all.Request(SHK_ALL_REDUCE, 100);
    request.pace = shk_pace_t(pace);
    request.warmups = 1;
    request.iterations = request.aggregated = request.checks = 2;
    request.buffer_sets = 3;
    request.drill_delay_ns = kRank == 0 ? SHK_MILLISECOND : 0;
    const shk_coll_result_t result = all.Measure(request);
    EXPECT_EQ(result.operations, 4U);
    EXPECT_GE(result.issuing_ns, 4 * request.drill_delay_ns);
    EXPECT_GE(result.elapsed_ns, result.issuing_ns);
    EXPECT_EQ(result.output_bytes, (1 + 4 + 2) * 400U);
    EXPECT_EQ(result.checked_bytes, (3 + 2) * 400U);
    EXPECT_EQ(result.failed_checks, 0U);
    EXPECT_EQ(result.output_sample[3], shk_element_load(SHK_TYPE_FLOAT, all.output.data(), 3));
  }
}

TEST(Driver, CatchesACorruptSenderAndNamesItWhereItCan) {
  Group all;
  for (int collective : Collectives()) {
    shk_coll_request_t request = all.Request(collective, 50);
    SCOPED_TRACE(Describe(request.call));
    const uint32_t culprit = request.call.root;
    request.drill_corrupt = kRank == culprit;
    const shk_coll_result_t result = all.Measure(request);
    const bool reached = HasOutputFrom(request.call, culprit);
    EXPECT_EQ(result.wrong.count, reached ? 50U : 0U);
    if (reached && !shk_collective_info(request.call.collective)->reduces) {
      EXPECT_EQ(result.wrong_sender, culprit);
      EXPECT_EQ(result.wrong.actual_bits, result.wrong.expected_bits ^ UINT32_MAX);
    }
  }
}

// Passes calls on to a real back end, but spoils the one whose number is `faulty_call`.
struct Saboteur {
  static shk_status_t Run(shk_communicator_t *self, const shk_call_t *call, shk_region_t input,
                          shk_region_t output, shk_error_t *failure) {
    if (call->collective == SHK_BARRIER || calls++ != faulty_call) {
      return real->run(self, call, input, output, failure);
    }
    if (drops) {
      return SHK_OK;
    }
    const shk_status_t status = real->run(self, call, input, output, failure);
    const size_t victim = shk_region_offset(output) + 4 * 77;
    EXPECT_TRUE(real->drain == nullptr || real->drain(self, failure) == SHK_OK);
    EXPECT_EQ(shk_buffer_download(output.buffer, victim, 1, failure), SHK_OK);
    output.data[4 * 77] ^= 2;
    EXPECT_EQ(shk_buffer_upload(output.buffer, victim, 1, failure), SHK_OK);
    return status;
  }
  static inline const shk_communicator_ops_t *real;
  static inline int calls, faulty_call;
  static inline bool drops;
};

TEST(Driver, CatchesAFlippedBitOrASkippedOperationInMidRun) {
  Group all;
  Saboteur::real = all.get()->ops;
  shk_communicator_ops_t ops = *Saboteur::real;
  ops.run = Saboteur::Run;
  all.get()->ops = &ops;
  shk_coll_request_t request = all.Request(SHK_ALL_REDUCE, 100);
  request.warmups = request.iterations = request.buffer_sets = request.checks = 3;
  for (int fault = 0; fault < 4; fault++) {
    Saboteur::calls = 0;
    Saboteur::drops = fault % 2 == 1;
    Saboteur::faulty_call = fault < 2 ? 4 : 7;  // the second timed one, or the second check
    const shk_coll_result_t result = all.Measure(request);
    EXPECT_EQ(result.failed_checks, 1U);
    EXPECT_EQ(result.wrong_iteration, fault < 2 ? 1U : 4U);
    EXPECT_EQ(result.wrong.count, Saboteur::drops ? 100U : 1U);
    if (!Saboteur::drops) {
      EXPECT_EQ(result.wrong.offset, 77U);
      EXPECT_EQ(result.wrong.actual_bits ^ result.wrong.expected_bits, 2U);
    }
  }
  all.get()->ops = Saboteur::real;
}

TEST(Request, IsRefusedOrSizedBeforeAnythingIsSent) {
  Group all;
  shk_coll_request_t request = all.Request(SHK_ALL_GATHER, 2 << 20, SHK_TYPE_INT8);
  EXPECT_EQ(shk_coll_memory(&request, 0, 2048),
            UINT64_C(2049) * (2 << 20) + SHK_COMMUNICATOR_BYTES);
  request.call.in_place = true;
  request.buffer_sets = 2;
  EXPECT_EQ(shk_coll_memory(&request, 0, 2048), (UINT64_C(8) << 30) + SHK_COMMUNICATOR_BYTES);

  std::vector<shk_coll_request_t> bad(5, request);
  bad[0].call.root = kRanks;
  bad[1].call.routes.from[0] = kRanks;
  bad[2].call.routes.receive_count = 2;
  bad[3].call.count = UINT64_MAX / 2;
  bad[4].buffer_sets = 0;
  for (const shk_coll_request_t &one : bad) {
    shk_coll_result_t result;
    EXPECT_EQ(shk_coll_measure(all.get(), &one, nullptr, &result, &error), SHK_ERR_INVALID);
  }
}

template <typename Message>
Message ThroughTheWire(shk_codec_fn *codec, Message sent) {
  uint8_t bytes[1024];
  shk_wire_t wire = shk_wire_writer(bytes, sizeof bytes);
  codec(&wire, &sent);
  Message received = {};
  EXPECT_FALSE(shk_wire_decode(bytes, wire.used - 1, codec, &received));
  EXPECT_TRUE(shk_wire_decode(bytes, wire.used, codec, &received));
  return received;
}

TEST(Request, AndItsResultSurviveTheWire) {
  Group all;
  shk_coll_request_t request = all.Request(SHK_SEND_RECV, 9, SHK_TYPE_HALF);
  request.iterations = 3;
  request.drill_corrupt = true;
  const shk_coll_result_t direct = all.Measure(request);
  const shk_coll_result_t carried = ThroughTheWire(
      shk_coll_result_codec, all.Measure(ThroughTheWire(shk_coll_request_codec, request)));
  EXPECT_EQ(carried.operations, 3U);
  EXPECT_EQ(carried.wrong.count, 18U);
  EXPECT_EQ(memcmp(&carried.wrong, &direct.wrong, sizeof direct.wrong), 0);
  EXPECT_EQ(carried.wrong_sender, direct.wrong_sender);
  EXPECT_EQ(carried.input_sample[3], direct.input_sample[3]);
  EXPECT_EQ(carried.awaited, SHK_NO_RANK);
}

TEST(Collective, GoesByEitherToolsName) {
  shk_collective_t found;
  for (const char *name : {"all2all", "alltoall", "alltoall_perf"}) {
    EXPECT_TRUE(shk_collective_find(name, &found) && found == SHK_ALL2ALL) << name;
  }
  EXPECT_TRUE(shk_collective_find("reduce_scatter", &found) && found == SHK_REDUCE_SCATTER);
  EXPECT_FALSE(shk_collective_find("reduce_", &found));
  EXPECT_EQ(shk_collective_info(SHK_ALL_REDUCE)->bus_factor(4), 1.5);
  EXPECT_EQ(shk_collective_info(SHK_ALL_GATHER)->bus_factor(4), 0.75);
}

TEST(Collective, RunsOnTheLibrariesOwnCalls) {
  for (shk_collective_t collective :
       {SHK_BROADCAST, SHK_REDUCE, SHK_ALL_REDUCE, SHK_REDUCE_SCATTER, SHK_ALL_GATHER, SHK_ALL2ALL,
        SHK_GATHER, SHK_SCATTER, SHK_SEND_RECV, SHK_BARRIER}) {
    const shk_collective_info_t *info = shk_collective_info(collective);
    EXPECT_TRUE(info->in_nccl) << info->name;
    EXPECT_EQ(info->in_mpi, collective != SHK_SEND_RECV) << info->name;
  }
}

// Last, since the endpoint is of no use afterwards.
TEST(Deadline, EndsTheWaitForARankThatNeverComes) {
  Group all;
  Meet("absence");
  if (kRank != 1) {
    return;
  }
  shk_coll_request_t request = all.Request(SHK_BROADCAST, 100);
  request.call.root = 0;
  all.get()->wait_policy.timeout_ns = 50 * SHK_MILLISECOND;
  shk_coll_result_t result;
  EXPECT_EQ(shk_coll_measure(all.get(), &request, nullptr, &result, &error), SHK_ERR_TIMEOUT);
  EXPECT_EQ(result.awaited, kOverMpi || kOverNccl ? SHK_NO_RANK : 0);
  EXPECT_NE(strstr(error.text, kOverMpi    ? "broadcast"
                               : kOverNccl ? "nothing moved"
                                           : "receiving from rank 0"),
            nullptr)
      << error.text;
}

}  // namespace
