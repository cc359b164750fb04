// The double must refuse what NCCL would refuse, hang on or crash on.
#include <gtest/gtest.h>

#include "core/base/clock.h"
#include "core/base/library.h"
#include "core/data/element.h"
#include "transport/nccl/session.h"

namespace {

#define ROW(result, name, parameters) SHK_SYMBOL(shk_nccl_t, name),
const shk_symbol_t kSymbols[] = {SHK_NCCL_FUNCTIONS(ROW)};
constexpr int64_t kWaitPolicy = 30 * SHK_SECOND;

// Two ranks in one process.
class NcclDouble : public testing::Test {
 protected:
  void Join(uint32_t second_gpu) {
    const char *const sonames[] = {"libnccl.so.2", nullptr};
    shk_library_t library;
    shk_device_list_t list;
    shk_nccl_id_t id;
    ASSERT_EQ(shk_device_list(SHK_DEVICE_CUDA, &list, &error), SHK_OK) << error.text;
    ASSERT_EQ(shk_library_open(sonames, &library, &error), SHK_OK) << error.text;
    ASSERT_EQ(shk_library_bind(&library, kSymbols, std::size(kSymbols), &nccl, &error), SHK_OK);
    ASSERT_EQ(nccl.ncclGetUniqueId(&id), SHK_NCCL_SUCCESS);
    for (uint32_t rank : {0, 1}) {
      shk_device_t *&gpu = ranks[rank].gpu;
      ASSERT_EQ(shk_device_open(&list.devices[rank * second_gpu], kWaitPolicy, &gpu, &error),
                SHK_OK);
      ASSERT_EQ(shk_device_allocate(gpu, SHK_MEMORY_DEVICE, 64, &memory[rank], &error), SHK_OK);
      ASSERT_EQ(shk_nccl_session_join(&ranks[rank], &id, rank, 2, &error), SHK_OK) << error.text;
    }
  }

  void TearDown() override {
    for (shk_nccl_session_t &rank : ranks) {
      EXPECT_TRUE(shk_nccl_session_abort(&rank, kWaitPolicy));
    }
    for (shk_nccl_session_t &rank : ranks) {
      shk_device_close(rank.gpu);
    }
  }

  // "" once the rank has nothing in progress, or else what went wrong.
  std::string Finish(int rank) {
    for (const int64_t deadline = shk_clock_ns() + kWaitPolicy; shk_clock_ns() < deadline;) {
      bool settled = false, idle = false;
      if (shk_nccl_session_poll(&ranks[rank], &settled, &error) != SHK_OK ||
          shk_device_poll(ranks[rank].gpu, &idle, &error) != SHK_OK) {
        return error.text;
      }
      if (settled && idle) {
        return "";
      }
      shk_sleep_ns(SHK_MILLISECOND);
    }
    return "no end";
  }

  shk_nccl_result_t Send(const void *input, size_t count, shk_nccl_comm_t *comm) {
    return nccl.ncclSend(input, count, SHK_TYPE_UINT8, 1, comm,
                         shk_device_native_stream(ranks[0].gpu));
  }

  shk_nccl_t nccl;
  shk_nccl_session_t ranks[2] = {{&nccl}, {&nccl}};
  void *memory[2];
  shk_error_t error;
};

TEST_F(NcclDouble, RefusesTwoRanksOnOneGpu) {
  ASSERT_NO_FATAL_FAILURE(Join(0));
  EXPECT_EQ(Finish(1), "NCCL: invalid usage: Duplicate GPU detected");
}

TEST_F(NcclDouble, RefusesBadPointersHasteAndUseAfterAbort) {
  ASSERT_NO_FATAL_FAILURE(Join(1));
  ASSERT_EQ(Finish(0), "");
  shk_nccl_comm_t *comm = ranks[0].comm;
  EXPECT_EQ(Send("host", 4, comm), SHK_NCCL_INVALID_ARGUMENT);
  EXPECT_EQ(Send(memory[0], 65, comm), SHK_NCCL_INVALID_ARGUMENT);
  EXPECT_EQ(Send(memory[0], 64, comm), SHK_NCCL_IN_PROGRESS);
  EXPECT_EQ(Send(memory[0], 64, comm), SHK_NCCL_INVALID_ARGUMENT);
  EXPECT_EQ(Finish(0), "");
  EXPECT_TRUE(shk_nccl_session_abort(&ranks[0], kWaitPolicy));
  EXPECT_EQ(Send(memory[0], 64, comm), SHK_NCCL_INVALID_ARGUMENT);
}

TEST_F(NcclDouble, AnOldReleaseIsNotAbortedDuringACall) {
  ASSERT_NO_FATAL_FAILURE(Join(1));
  ASSERT_EQ(Finish(0) + Finish(1), "");
  shk_nccl_id_t id;
  shk_nccl_session_t lonely = {.nccl = &nccl, .gpu = ranks[0].gpu};
  ASSERT_EQ(nccl.ncclGetUniqueId(&id), SHK_NCCL_SUCCESS);
  ASSERT_EQ(shk_nccl_session_join(&lonely, &id, 0, 2, &error), SHK_OK);
  setenv("SHK_DOUBLE_NCCL_VERSION", "21806", 1);
  EXPECT_FALSE(shk_nccl_session_abort(&lonely, kWaitPolicy));
  EXPECT_TRUE(shk_nccl_session_abort(&ranks[0], kWaitPolicy));
  unsetenv("SHK_DOUBLE_NCCL_VERSION");
  EXPECT_TRUE(shk_nccl_session_abort(&lonely, kWaitPolicy));
}

TEST_F(NcclDouble, RefusesCallsThatDoNotMatch) {
  ASSERT_NO_FATAL_FAILURE(Join(1));
  ASSERT_EQ(Finish(0) + Finish(1), "");
  EXPECT_EQ(Send(memory[0], 64, ranks[0].comm), SHK_NCCL_IN_PROGRESS);
  EXPECT_EQ(Finish(0), "");
  nccl.ncclRecv(memory[1], 32, SHK_TYPE_UINT8, 0, ranks[1].comm,
                shk_device_native_stream(ranks[1].gpu));
  EXPECT_EQ(Finish(1), "NCCL: invalid usage: the ranks' calls do not match");
}

TEST_F(NcclDouble, KeepsTheRulesOfCapture) {
  ASSERT_NO_FATAL_FAILURE(Join(1));
  ASSERT_EQ(Finish(0) + Finish(1), "");
  shk_device_t *gpu = ranks[0].gpu;
  const auto act = [&](shk_graph_action_t action) { return shk_device_graph(gpu, action, &error); };
  void *more = nullptr;
  ASSERT_EQ(act(SHK_GRAPH_BEGIN), SHK_OK);
  EXPECT_NE(act(SHK_GRAPH_BEGIN), SHK_OK);
  EXPECT_NE(shk_device_allocate(gpu, SHK_MEMORY_DEVICE, 64, &more, &error), SHK_OK);
  EXPECT_NE(act(SHK_GRAPH_END), SHK_OK) << "the allocation spoilt it";

  ASSERT_EQ(act(SHK_GRAPH_BEGIN), SHK_OK);
  EXPECT_EQ(Send(memory[0], 64, ranks[0].comm), SHK_NCCL_IN_PROGRESS);
  EXPECT_EQ(act(SHK_GRAPH_END), SHK_OK);
  EXPECT_EQ(Finish(0), "NCCL: invalid usage: a capture began or ended during the call");
  EXPECT_EQ(act(SHK_GRAPH_DROP), SHK_OK);

  ASSERT_EQ(act(SHK_GRAPH_BEGIN), SHK_OK);
  bool idle = false;
  EXPECT_NE(shk_device_poll(gpu, &idle, &error), SHK_OK);
  EXPECT_EQ(act(SHK_GRAPH_DROP), SHK_OK);
}

TEST_F(NcclDouble, RefusesACallThatOnlyOneRankCaptured) {
  ASSERT_NO_FATAL_FAILURE(Join(1));
  ASSERT_EQ(Finish(0) + Finish(1), "");
  bool settled = false;
  ASSERT_EQ(shk_device_graph(ranks[0].gpu, SHK_GRAPH_BEGIN, &error), SHK_OK);
  EXPECT_EQ(Send(memory[0], 64, ranks[0].comm), SHK_NCCL_IN_PROGRESS);
  ASSERT_EQ(shk_nccl_session_poll(&ranks[0], &settled, &error), SHK_OK);
  for (const shk_graph_action_t action : {SHK_GRAPH_END, SHK_GRAPH_LAUNCH, SHK_GRAPH_DROP}) {
    ASSERT_EQ(shk_device_graph(ranks[0].gpu, action, &error), SHK_OK) << error.text;
  }
  EXPECT_EQ(Finish(0), "");
  nccl.ncclRecv(memory[1], 64, SHK_TYPE_UINT8, 0, ranks[1].comm,
                shk_device_native_stream(ranks[1].gpu));
  EXPECT_EQ(Finish(1), "NCCL: invalid usage: the ranks' calls do not match");
}

}  // namespace
