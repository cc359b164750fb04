// The double carries what a fabric would, loses what a fabric would, and refuses each violation.
#include <gtest/gtest.h>
#include <infiniband/verbs.h>
#include <sys/resource.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "core/base/clock.h"
#include "gpu/device.h"

namespace {

constexpr int kDepth = 4;
constexpr uint32_t kBytes = 200000;
constexpr int kAccess = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;
constexpr int kInit = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
constexpr int kRtr = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
constexpr int kRts = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT |
                     IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT;

// A device of its own, with one RC queue pair.
struct End {
  End(const std::string &kind, const std::string &files, int gid_index = 0) {
    static int count;
    const std::string number = std::to_string(++count);
    const std::string root = testing::TempDir() + std::to_string(getpid()) + "." + number;
    const std::string words = root + " mlx5_0 " + kind + " " + number + " " + files;
    EXPECT_EQ(system(("transport/mock/verbs/write_device " + words).c_str()), 0);
    setenv("SHAKEDOWN_SYSROOT", root.c_str(), 1);
    setenv("SHK_DOUBLE_FABRIC", testing::TempDir().c_str(), 1);
    ibv_device **list = ibv_get_device_list(nullptr);
    context = ibv_open_device(list[0]);
    ibv_free_device_list(list);
    pd = ibv_alloc_pd(context);
    channel = ibv_create_comp_channel(context);
    cq = ibv_create_cq(context, kDepth, nullptr, channel, 0);
    mr = ibv_reg_mr(pd, data.data(), kBytes, kAccess);
    ibv_qp_init_attr init = {
        .send_cq = cq, .recv_cq = cq, .cap = {kDepth, kDepth, 1, 1, 64}, .qp_type = IBV_QPT_RC};
    qp = ibv_create_qp(pd, &init);
    ibv_query_port(context, 1, &port);
    ibv_query_gid(context, 1, gid_index, &gid);
    attr.ah_attr.grh.sgid_index = gid_index;
    attr.ah_attr.is_global = kind == "roce";
  }

  void Modify(ibv_qp_state state, int mask) {
    attr.qp_state = state;
    EXPECT_EQ(ibv_modify_qp(qp, &attr, mask), 0);
  }

  void Connect(const End &peer) {
    attr.dest_qp_num = peer.qp->qp_num;
    attr.ah_attr.dlid = peer.port.lid;
    attr.ah_attr.grh.dgid = peer.gid;
    Modify(IBV_QPS_INIT, kInit);
    Modify(IBV_QPS_RTR, kRtr);
    Modify(IBV_QPS_RTS, kRts);
  }

  static uint64_t Address(const ibv_mr *region) {
    return reinterpret_cast<uintptr_t>(region->addr);
  }

  void Post(ibv_wr_opcode opcode, const ibv_mr *remote, uint32_t bytes = 8,
            unsigned flags = IBV_SEND_SIGNALED) {
    ibv_sge sge = {Address(mr), bytes, mr->lkey};
    ibv_send_wr wr = {.sg_list = &sge, .num_sge = 1, .opcode = opcode, .send_flags = flags};
    wr.wr.rdma = {Address(remote), remote->rkey};
    ibv_send_wr *bad = nullptr;
    EXPECT_EQ(ibv_post_send(qp, &wr, &bad), 0);
  }

  void Receive(int sges = 1) {
    ibv_sge sge = {Address(mr), kBytes, mr->lkey};
    ibv_recv_wr wr = {.sg_list = &sge, .num_sge = sges};
    ibv_recv_wr *bad = nullptr;
    EXPECT_EQ(ibv_post_recv(qp, &wr, &bad), 0);
  }

  ibv_wc Wait() {
    ibv_wc completion = {.status = IBV_WC_GENERAL_ERR};
    const int64_t deadline = shk_clock_ns() + 20 * SHK_SECOND;
    while (ibv_poll_cq(cq, 1, &completion) == 0 && shk_clock_ns() < deadline) {
      shk_sleep_ns(100 * SHK_MICROSECOND);
    }
    return completion;
  }

  void TakeEvent() {
    void *unused = nullptr;
    EXPECT_EQ(ibv_get_cq_event(channel, &cq, &unused), 0);
  }

  std::vector<char> data = std::vector<char>(kBytes);
  ibv_qp_attr attr = {.path_mtu = IBV_MTU_4096,
                      .qp_access_flags = kAccess,
                      .ah_attr = {.grh = {.hop_limit = 64}, .port_num = 1},
                      .max_rd_atomic = 1,
                      .max_dest_rd_atomic = 1,
                      .min_rnr_timer = 1,
                      .port_num = 1,
                      .timeout = 8,
                      .retry_cnt = 7,
                      .rnr_retry = 7};
  ibv_context *context;
  ibv_pd *pd;
  ibv_comp_channel *channel;
  ibv_cq *cq;
  ibv_mr *mr;
  ibv_qp *qp;
  ibv_port_attr port;
  ibv_gid gid;
};

struct Pair {
  explicit Pair(const std::string &files = "") : a("infiniband", files), b("infiniband", files) {}
  Pair(End first, End second) : a(std::move(first)), b(std::move(second)) {}

  Pair &Connect() {
    a.Connect(b);
    b.Connect(a);
    return *this;
  }

  ibv_wc_status Write() {
    a.Post(IBV_WR_RDMA_WRITE, b.mr);
    return a.Wait().status;
  }

  End a, b;
};

struct Gpu {
  Gpu() {
    shk_device_list_t list;
    EXPECT_EQ(shk_device_list(SHK_DEVICE_CUDA, &list, nullptr), SHK_OK);
    EXPECT_EQ(shk_device_open(list.devices, SHK_SECOND, &device, nullptr), SHK_OK);
    EXPECT_EQ(shk_device_allocate(device, SHK_MEMORY_DEVICE, 64, &memory, nullptr), SHK_OK);
  }
  ~Gpu() { shk_device_close(device); }

  ibv_mr *Register(const End &end) {
    shk_dmabuf_t dmabuf;
    EXPECT_EQ(shk_device_export_dmabuf(device, memory, 64, &dmabuf, nullptr), SHK_OK);
    ibv_mr *mr = ibv_reg_dmabuf_mr(end.pd, dmabuf.offset, 64, reinterpret_cast<uintptr_t>(memory),
                                   dmabuf.fd, kAccess);
    close(dmabuf.fd);
    mr->addr = memory;
    return mr;
  }

  char FirstByte() {
    char byte = 0;
    shk_device_copy(device, SHK_MAIN_STREAM, &byte, memory, 1);
    EXPECT_EQ(shk_device_wait(device, nullptr), SHK_OK);
    return byte;
  }

  shk_device_t *device = nullptr;
  void *memory = nullptr;
};

// Each violation runs in a child, which GoogleTest forks before any other test starts a thread.
TEST(VerbsDoubleDeathTest, RefusesEachViolation) {
#define VIOLATION(rule, ...)            \
  EXPECT_EXIT(({                        \
                Pair p;                 \
                End &a = p.a, &b = p.b; \
                (void)a, (void)b;       \
                __VA_ARGS__;            \
              }),                       \
              testing::ExitedWithCode(70), rule)
  // clang-format off
  VIOLATION("needs attributes", a.Modify(IBV_QPS_INIT, kInit & ~IBV_QP_PORT));
  VIOLATION("does not take", a.Modify(IBV_QPS_INIT, kInit | IBV_QP_QKEY));
  VIOLATION("cannot go from", a.Modify(IBV_QPS_RTR, kRtr));
  VIOLATION("sq_psn is out of range", a.attr.sq_psn = 1 << 24; p.Connect());
  VIOLATION("beyond the port's table", a.attr.pkey_index = 1; p.Connect());
  VIOLATION("requires a GRH", Pair("double/grh_required=1").Connect());
  VIOLATION("active_mtu", Pair("double/mtu=1024").Connect());
  VIOLATION("same path_mtu", a.attr.path_mtu = IBV_MTU_1024; p.Connect().Write());
  VIOLATION("max_cqe", Pair("double/max_cqe=3"));
  VIOLATION("state RTS", p.Write());
  VIOLATION("state RESET", a.Receive());
  VIOLATION("work queue of 4", p.Connect(); for (int i = 0; i < 5; i++) a.Post(IBV_WR_RDMA_WRITE, b.mr, 8, 0));
  VIOLATION("completion queue of 4", p.Connect(); a.Post(IBV_WR_SEND, b.mr); for (int i = 0; i < 4; i++) a.Receive(); a.Modify(IBV_QPS_ERR, IBV_QP_STATE));
  VIOLATION("has the lkey", a.mr->lkey += 100; ibv_mr copy = *a.mr; a.mr->lkey -= 100; a.mr = &copy; p.Connect().Write());
  VIOLATION("has the rkey", ibv_mr copy = *b.mr; copy.rkey = copy.lkey; b.mr = &copy; p.Connect().Write());
  VIOLATION("another protection domain", b.mr = a.mr; p.Connect().Write());
  VIOLATION("must lie in", b.mr = ibv_reg_mr(b.pd, b.data.data(), 7, kAccess); p.Connect().Write());
  VIOLATION("region lacks access", b.mr = ibv_reg_mr(b.pd, b.data.data(), 8, 0); p.Connect().Write());
  VIOLATION("queue pair lacks access", b.attr.qp_access_flags = 0; p.Connect().Write());
  VIOLATION("needs local write", ibv_reg_mr(a.pd, a.data.data(), 8, IBV_ACCESS_REMOTE_WRITE));
  VIOLATION("max_inline_data", p.Connect(); a.Post(IBV_WR_SEND, b.mr, 65, IBV_SEND_INLINE));
  VIOLATION("cannot be on a GPU", Gpu gpu; a.mr = gpu.Register(a); p.Connect(); a.Post(IBV_WR_SEND, b.mr, 8, IBV_SEND_INLINE));
  VIOLATION("before it is freed", ibv_dereg_mr(({ Gpu gpu; gpu.Register(a); })));
  VIOLATION("region still has a work request", p.Connect(); a.Receive(); ibv_dereg_mr(a.mr));
  VIOLATION("queue still has a queue pair", ibv_destroy_cq(a.cq));
  VIOLATION("context still has a", ibv_close_device(a.context));
  VIOLATION("wait forever", ibv_req_notify_cq(a.cq, 0); p.Connect().Write(); a.TakeEvent(); ibv_destroy_qp(a.qp); ibv_destroy_cq(a.cq));
  // clang-format on
}

TEST(VerbsDouble, CarriesDataWhileTheTargetSleepsAndClosesCleanly) {
  Pair pair;
  End &a = pair.Connect().a, &b = pair.b;
  for (ibv_wr_opcode opcode : {IBV_WR_SEND, IBV_WR_RDMA_WRITE_WITH_IMM}) {
    for (uint32_t i = 0; i < kBytes; i++) {
      a.data[i] = static_cast<char>((i + opcode) % 251);
    }
    ibv_req_notify_cq(b.cq, 0);
    a.Post(opcode, b.mr, kBytes);
    b.Receive(opcode == IBV_WR_SEND ? 1 : 0);
    EXPECT_EQ(a.Wait().status, IBV_WC_SUCCESS);
    EXPECT_TRUE(a.data == b.data);
    b.TakeEvent();
    ibv_ack_cq_events(b.cq, 1);
    EXPECT_EQ(b.Wait().byte_len, kBytes);
  }
  EXPECT_EQ(ibv_destroy_qp(b.qp) + ibv_dereg_mr(b.mr) + ibv_destroy_cq(b.cq) +
                ibv_destroy_comp_channel(b.channel) + ibv_dealloc_pd(b.pd) +
                ibv_close_device(b.context),
            0);
  a.Post(IBV_WR_SEND, a.mr);
  a.Post(IBV_WR_SEND, a.mr, 8, 0);
  EXPECT_EQ(a.Wait().status, IBV_WC_RETRY_EXC_ERR);
  EXPECT_EQ(a.Wait().status, IBV_WC_WR_FLUSH_ERR);
}

TEST(VerbsDouble, DeliversOnlyWhatAFabricWould) {
  const std::string limited = "ports/1/pkeys/0=0x7fff";
  const std::string elsewhere = "ports/1/gids/0=fec0:0:0:2::1";
  const auto arrives = [](End a, End b, bool with_grh = false) {
    a.attr.ah_attr.is_global |= with_grh;
    b.attr.ah_attr.is_global |= with_grh;
    Pair pair(std::move(a), std::move(b));
    const ibv_wc_status status = pair.Connect().Write();
    EXPECT_TRUE(status == IBV_WC_SUCCESS || status == IBV_WC_RETRY_EXC_ERR) << status;
    return status == IBV_WC_SUCCESS;
  };
  EXPECT_TRUE(arrives({"infiniband", limited}, {"infiniband", ""}));
  EXPECT_FALSE(arrives({"infiniband", limited}, {"infiniband", limited}));
  EXPECT_FALSE(arrives({"infiniband", "ports/1/pkeys/0=0x8001"}, {"infiniband", ""}));
  EXPECT_TRUE(arrives({"infiniband", ""}, {"infiniband", elsewhere}, true));
  EXPECT_FALSE(arrives({"infiniband", ""}, {"infiniband", elsewhere}));
  EXPECT_FALSE(arrives({"infiniband", ""}, {"infiniband", "double/cut=1"}));
  EXPECT_TRUE(arrives({"roce", "", 3}, {"roce", "", 3}));
  EXPECT_FALSE(arrives({"roce", "", 2}, {"roce", "", 2}));
  EXPECT_FALSE(arrives({"roce", "", 1}, {"roce", "", 3}));
  Pair out_of_sequence;
  out_of_sequence.a.attr.sq_psn = 5;
  EXPECT_EQ(out_of_sequence.Connect().Write(), IBV_WC_RETRY_EXC_ERR);
}

TEST(VerbsDouble, TheGpuSeesAWriteOnlyAfterARead) {
  Pair pair;
  Gpu gpu;
  EXPECT_EQ(ibv_reg_mr(pair.b.pd, gpu.memory, 64, kAccess), nullptr) << "there is no peermem";
  pair.b.mr = gpu.Register(pair.b);
  pair.a.data[0] = 7;
  EXPECT_EQ(pair.Connect().Write(), IBV_WC_SUCCESS);
  EXPECT_NE(gpu.FirstByte(), 7);
  pair.a.Post(IBV_WR_RDMA_READ, pair.b.mr);
  EXPECT_EQ(pair.a.Wait().status, IBV_WC_SUCCESS);
  EXPECT_EQ(gpu.FirstByte(), 7);
}

TEST(VerbsDouble, CountsRegionsAndQueuesAgainstTheLimit) {
  End end("infiniband", "double/enforce_memlock=1");
  rlimit limit;
  getrlimit(RLIMIT_MEMLOCK, &limit);
  const rlimit low = {4096, limit.rlim_max};
  setrlimit(RLIMIT_MEMLOCK, &low);
  EXPECT_EQ(ibv_reg_mr(end.pd, end.data.data(), 8, 0), nullptr);
  EXPECT_EQ(ibv_create_cq(end.context, 1, nullptr, nullptr, 0), nullptr);
  EXPECT_EQ(errno, ENOMEM);
  setrlimit(RLIMIT_MEMLOCK, &limit);
}

}  // namespace
