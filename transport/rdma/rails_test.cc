// The choice of rails, on trees that are written after the machines that people own.
#include "transport/rdma/rails.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/base/text.h"
#include "gpu/node/test_tree.h"
#include "transport/nic_summary.h"
#include "transport/rail_match.h"

namespace {

using std::string;
using std::to_string;

const char kManagement[] = "192.0.2.7";

struct Port {
  string name;
  string pci;  // "" for a software device
  string layer = "InfiniBand";
  string state = "4: ACTIVE";
  string model = "MT_0000000838";
  int gbps = 400;
  string address;    // IPv4, on Ethernet
  string root_port;  // that it shares with a GPU, if any
  string physfn;
  int number = 1;
  bool has_uverbs_file = true;
};

const char kDown[] = "1: DOWN";

string Pci(int bus, int function = 0) {
  char text[16];
  shk_format(text, sizeof text, "0000:%02x:00.%d", bus, function);
  return text;
}

string Mlx(int number) {
  return "mlx5_" + to_string(number);
}

class Machine {
 public:
  string AddPci(const string &address, const string &root_port, const char *vendor,
                const char *class_code) {
    const string above = root_port.empty() ? "slot" + address.substr(5, 2) : root_port;
    const string path = "sys/devices/pci0000:00/" + above + "/" + address;
    tree.Write(path + "/vendor", vendor);
    tree.Write(path + "/class", class_code);
    Link("sys/bus/pci/devices/" + address, path);
    return path;
  }

  void AddGpus(int count) {
    for (int gpu = 0; gpu < count; gpu++) {
      AddPci(Pci(0xe0 + gpu), "gpu" + to_string(gpu), "0x10de", "0x030200");
    }
  }

  void Add(const Port &port) {
    const string device = "sys/class/infiniband/" + port.name;
    const string path = device + "/ports/" + to_string(port.number);
    const string interface = "if_" + port.name;
    tree.Write(device + "/node_type", "1: CA");
    tree.Write(path + "/link_layer", port.layer);
    tree.Write(path + "/rate", to_string(port.gbps) + " Gb/sec (4X NDR)");
    SetState(port.name, port.state, port.number);
    tree.Write("sys/class/infiniband_verbs/uverbs_" + port.name + "/ibdev", port.name);
    if (port.has_uverbs_file) {
      tree.Write("dev/infiniband/uverbs_" + port.name, "");
    }
    if (port.pci.empty()) {
      tree.Write(device + "/parent", interface);
    } else {
      const string pci = AddPci(port.pci, port.root_port, "0x15b3", "0x020700");
      tree.Write(device + "/board_id", port.model);
      tree.Write(pci + "/net/" + interface + "/dev_port", "0");
      Link(device + "/device", pci);
      if (!port.physfn.empty()) {
        Link(pci + "/physfn", AddPci(port.physfn, port.root_port, "0x15b3", "0x020700"));
      }
    }
    if (port.layer == "Ethernet" && port.state != kDown) {
      SetGid(port.name, 0, "fe80::1", "IB/RoCE v1");
      SetGid(port.name, 1, "fe80::1", "RoCE v2");
      SetGid(port.name, 4, "0000:0000:0000:0000:0000:0000:0000:0000", "");
    }
    if (!port.address.empty()) {
      SetGid(port.name, 2, "::ffff:" + port.address, "IB/RoCE v1");
      SetGid(port.name, 3, "::ffff:" + port.address, "RoCE v2");
    }
  }

  void SetState(const string &name, const string &state, int number = 1) {
    const string path = "sys/class/infiniband/" + name + "/ports/" + to_string(number);
    tree.Write(path + "/state", state);
    tree.Write(path + "/phys_state", state == kDown ? "2: Polling" : "5: LinkUp");
  }

  void SetGid(const string &name, int index, const string &gid, const string &type) {
    const string path = "sys/class/infiniband/" + name + "/ports/1/";
    tree.Write(path + "gids/" + to_string(index), gid);
    tree.Write(path + "gid_attrs/types/" + to_string(index), type);
  }

  void Enslave(const string &name, const string &master) {
    Link("sys/class/net/if_" + name + "/master", "sys/class/net/" + master);
  }

  void Bond(const std::vector<string> &names, const string &bond) {
    tree.Write("sys/class/net/" + bond + "/bonding/mode", "802.3ad 4");
    for (const string &name : names) {
      Enslave(name, bond);
    }
  }

  void RouteThrough(const string &interface) {
    tree.Write("proc/net/route",
               "Iface\tDestination\tGateway\n" + interface + "\t00000000\t010200C0");
  }

  void AddPlainNic() {
    tree.Write("sys/class/net/eno1/operstate", "up");
    Link("sys/class/net/eno1/device", AddPci(Pci(1), "", "0x8086", "0x020000"));
  }

  shk_transport_config_t Config(const char *rails = "") const {
    shk_transport_config_t config = {.expected_rails = expected, .rdma = {gid_index, -1, -1, -1}};
    shk_copy_text(config.root, sizeof config.root, tree.root());
    shk_copy_text(config.rails, sizeof config.rails, rails);
    shk_copy_text(config.management_address, sizeof config.management_address, kManagement);
    return config;
  }

  // The rails' names, with "!" after one that is down and "?" after a spare; or the error.
  string Rails(const char *names = "", uint32_t kinds = SHK_RDMA_VERBS_KINDS) {
    const shk_transport_config_t config = Config(names);
    shk_error_t error;
    if (shk_rdma_choose_among(&config, kinds, &chosen, &error) != SHK_OK) {
      return error.text;
    }
    string text;
    for (uint32_t i = 0; i < chosen.count; i++) {
      const shk_rail_t &rail = chosen.rails[i].rail;
      text += (i == 0 ? "" : " ") + string(rail.name);
      text += rail.is_spare ? "?" : rail.is_down ? "!" : "";
    }
    return text;
  }

  bool Prefers(const char *names = "", bool single_host = false) const {
    shk_transport_config_t config = Config(names);
    config.single_host = single_host;
    return shk_rdma_is_preferred(&config);
  }

  TestTree tree;
  shk_rdma_rails_t chosen;
  uint32_t expected = 0;
  int32_t gid_index = -1;

 private:
  void Link(const string &path, const string &target) {
    tree.Remove(path);
    tree.Link(path, target);
  }
};

Port Roce(const string &name, const string &pci, const string &address) {
  return {.name = name, .pci = pci, .layer = "Ethernet", .address = address};
}

Port DownRoce(const string &name, const string &pci) {
  return {.name = name, .pci = pci, .layer = "Ethernet", .state = kDown};
}

const std::vector kDgxCompute = {0, 3, 4, 5, 6, 9, 10, 11};
const char kDgxRails[] = "mlx5_0 mlx5_3 mlx5_4 mlx5_5 mlx5_6 mlx5_9 mlx5_10 mlx5_11";

// Two cards each have a storage port and a leg of the management bond.
void WriteDgx(Machine &machine, bool shows_gpus) {
  machine.AddGpus(shows_gpus ? 8 : 0);
  for (int gpu = 0; gpu < 8; gpu++) {
    machine.Add({.name = Mlx(kDgxCompute[gpu]),
                 .pci = Pci(0x10 + gpu),
                 .root_port = "gpu" + to_string(gpu)});
  }
  machine.Add({.name = "mlx5_1", .pci = Pci(0x29), .model = "MT_0000001045"});
  machine.Add(Roce("mlx5_2", Pci(0x29, 1), kManagement));
  machine.Add({.name = "mlx5_7", .pci = Pci(0xaa), .model = "MT_0000001045"});
  machine.Add(Roce("mlx5_8", Pci(0xaa, 1), ""));
  machine.Bond({"mlx5_2", "mlx5_8"}, "bond0");
}

TEST(Machines, DgxH100) {
  for (const bool shows_gpus : {true, false}) {
    Machine dgx;
    WriteDgx(dgx, shows_gpus);
    EXPECT_TRUE(dgx.Prefers());
    EXPECT_EQ(dgx.Rails(), kDgxRails);
    EXPECT_STREQ(dgx.chosen.left_out,
                 "mlx5_2, mlx5_8 (management or bonded); mlx5_1, mlx5_7 (storage)");
    EXPECT_EQ(dgx.chosen.rails[0].rail.rated_bits_per_second, 400000000000U);
    EXPECT_EQ(dgx.Rails("mlx5_7,mlx5_1"), "mlx5_1 mlx5_7");

    dgx.SetState("mlx5_1", kDown);
    dgx.SetState("mlx5_4", "2: INIT");
    EXPECT_EQ(dgx.Rails(), "mlx5_0 mlx5_3 mlx5_5 mlx5_6 mlx5_9 mlx5_10 mlx5_11 mlx5_4!");
    EXPECT_STREQ(dgx.chosen.rails[7].rail.state, "INIT (LinkUp)");

    for (const int number : kDgxCompute) {
      dgx.SetState(Mlx(number), kDown);
    }
    EXPECT_TRUE(dgx.Prefers());
    EXPECT_EQ(dgx.Rails(), "mlx5_0! mlx5_3! mlx5_4! mlx5_5! mlx5_6! mlx5_9! mlx5_10! mlx5_11!");
    EXPECT_STREQ(dgx.chosen.rails[0].rail.state, "DOWN (Polling)");
  }
}

TEST(Machines, Azure) {
  for (const string ethernet : {"mlx5_an0", "mlx5_8"}) {
    Machine vm;
    vm.Add(Roce(ethernet, "0001:00:02.0", "10.0.0.4"));
    if (ethernet == "mlx5_8") {
      vm.tree.Write("sys/bus/vmbus/drivers/hv_netvsc/bind", "");
      vm.tree.Link("sys/class/net/eth9/device/driver", "sys/bus/vmbus/drivers/hv_netvsc");
      vm.Enslave(ethernet, "eth9");
    }
    EXPECT_FALSE(vm.Prefers()) << "a size without InfiniBand";
    vm.Add({"mlx5_ib0", "0101:00:00.0"});
    EXPECT_TRUE(vm.Prefers());
    EXPECT_EQ(vm.Rails(), "mlx5_ib0") << "HB";
    for (int i = 1; i < 8; i++) {
      vm.Add({"mlx5_ib" + to_string(i), "010" + to_string(i + 1) + ":00:00.0"});
    }
    vm.Rails();
    EXPECT_EQ(vm.chosen.count, 8U) << "ND";
    EXPECT_EQ(vm.chosen.left_out, ethernet + " (management or bonded)");
  }
}

TEST(Machines, HgxB200) {
  for (const bool is_root : {true, false}) {
    for (const string layer : {"InfiniBand", "Ethernet"}) {
      Machine hgx;
      for (int i = 0; i < 4; i++) {
        hgx.Add({.name = Mlx(i), .pci = Pci(5, i), .gbps = 100});
        if (is_root) {
          hgx.tree.Write("sys/class/infiniband/" + Mlx(i) + "/device/vpd",
                         string("\x82\x10\0ConnectX-7\x90", 14) + (i < 2 ? "SMDL=SW_MNG" : ""));
        }
      }
      EXPECT_FALSE(hgx.Prefers()) << "a single server with no fabric";
      for (int i = 4; i < 6; i++) {
        hgx.Add({.name = Mlx(i),
                 .pci = Pci(0x10 + i),
                 .layer = layer,
                 .address = layer == "Ethernet" ? "10.1.0." + to_string(i) : ""});
      }
      EXPECT_EQ(hgx.Rails(), "mlx5_4 mlx5_5");
      EXPECT_STREQ(hgx.chosen.left_out, "mlx5_0, mlx5_1, mlx5_2, mlx5_3 (NVSwitch management)");
    }
  }
}

TEST(Machines, RoceServerWithInfinibandStorage) {
  Machine server;
  for (int i = 0; i < 4; i++) {
    Port port = Roce(Mlx(i), Pci(0x10 + i), "10.1." + to_string(i) + ".1");
    port.root_port = "gpu" + to_string(i);
    server.Add(port);
  }
  server.Add({.name = "mlx5_4", .pci = Pci(0x30), .gbps = 200});
  EXPECT_EQ(server.Rails(), "mlx5_0 mlx5_1 mlx5_2 mlx5_3");
  server.SetState("mlx5_4", kDown);
  EXPECT_EQ(server.Rails(), "mlx5_0 mlx5_1 mlx5_2 mlx5_3");
  server.SetState("mlx5_4", "4: ACTIVE");
  for (int i = 0; i < 4; i++) {
    server.SetState(Mlx(i), kDown);
  }
  EXPECT_EQ(server.Rails(), "mlx5_0! mlx5_1! mlx5_2! mlx5_3!");
  server.AddGpus(4);
  EXPECT_EQ(server.Rails(), "mlx5_0! mlx5_1! mlx5_2! mlx5_3!");
}

// Each pod sees all of its host's functions in sysfs, and may open one of each physical port.
TEST(Machines, PodsWithVirtualFunctions) {
  const int kPods = 16, kPorts = 8, kFunctions = 4;
  shk_rail_match_t *match = nullptr;
  ASSERT_EQ(shk_rail_match_create(kPods, &match, nullptr), SHK_OK);
  Machine host;
  const auto name = [](int port, int function) {
    return Mlx(kPorts + (port * kFunctions) + function);
  };
  for (int port = 0; port < kPorts; port++) {
    host.Add({Mlx(port), Pci(0x10 + port)});
    for (int function = 0; function < kFunctions; function++) {
      host.Add({.name = name(port, function),
                .pci = Pci(0x10 + port, 1 + function),
                .physfn = Pci(0x10 + port)});
    }
  }
  for (int pod = 0; pod < kPods; pod++) {
    host.tree.Remove("dev");
    for (int port = 0; port < kPorts; port++) {
      host.tree.Write("dev/infiniband/uverbs_" + name(port, (pod + (pod / 4 * port)) % kFunctions),
                      "");
    }
    host.Rails();
    shk_transport_info_t info = {};
    shk_rdma_describe(&host.chosen, 0, &info);
    ASSERT_EQ(info.rail_count, 8U);
    ASSERT_EQ(shk_rail_match_add(match, pod, &info, nullptr), SHK_OK);
    ASSERT_EQ(shk_rail_match_count(match), 8U);
    for (uint32_t rail = 0; rail < 8; rail++) {
      EXPECT_STREQ(info.rails[shk_rail_match_local(match, pod, rail)].pci,
                   shk_rail_match_rail(match, rail)->pci);
    }
  }
  shk_rail_match_destroy(match);
}

TEST(Machines, HostOfVirtualFunctions) {
  Machine host;
  host.Add({.name = "mlx5_1", .pci = Pci(0x10, 1), .state = kDown, .physfn = Pci(0x10)});
  host.Add({.name = "mlx5_2", .pci = Pci(0x10, 2), .physfn = Pci(0x10)});
  host.Add({"mlx5_3", Pci(0x10)});
  EXPECT_EQ(host.Rails(), "mlx5_3");
}

TEST(Machines, ContainerWithoutDeviceFiles) {
  Machine pod;
  pod.Add({.name = "mlx5_0", .pci = Pci(0x10), .has_uverbs_file = false});
  EXPECT_FALSE(pod.Prefers());
  EXPECT_EQ(pod.Rails(),
            "no InfiniBand or RoCE port can be used; this node has mlx5_0 (no file in "
            "/dev/infiniband)");
  EXPECT_STREQ(pod.chosen.hidden, "mlx5_0");
}

TEST(Machines, InfinibandCardWithoutADriver) {
  Machine node;
  node.AddPci(Pci(3), "", "0x15b3", "0x020700");
  node.Add(Roce("bnxt_re0", Pci(2), kManagement));
  EXPECT_FALSE(node.Prefers());
  node.Rails();
  EXPECT_STREQ(node.chosen.hidden, "0000:03:00.0");
  node.Add({"mlx5_0", Pci(4)});
  EXPECT_EQ(node.Rails(), "mlx5_0 0000:03:00.0?");
  EXPECT_STREQ(node.chosen.rails[1].rail.state, "without a driver");
}

TEST(Machines, PodWithExclusiveRdmaNamespaces) {
  Machine pod;
  pod.tree.Write("sys/bus/pci/drivers/mlx5_core/bind", "");
  pod.tree.Link(pod.AddPci(Pci(3), "", "0x15b3", "0x020700") + "/driver",
                "sys/bus/pci/drivers/mlx5_core");
  pod.tree.Write("sys/module/ib_core/parameters/netns_mode", "N");
  pod.Rails();
  EXPECT_STREQ(pod.chosen.hidden, "0000:03:00.0");
  pod.Add({"mlx5_0", Pci(4)});
  EXPECT_EQ(pod.Rails(), "mlx5_0");
  pod.tree.Write("sys/module/ib_core/parameters/netns_mode", "Y");
  EXPECT_EQ(pod.Rails(), "mlx5_0 0000:03:00.0?") << "mlx5_ib is not loaded";
}

TEST(Machines, ConnectX3) {
  Machine node;
  node.Add({.name = "mlx4_0", .pci = Pci(3), .gbps = 56});
  node.Add({.name = "mlx4_0", .pci = Pci(3), .state = kDown, .number = 2});
  EXPECT_EQ(node.Rails(), "mlx4_0:1 mlx4_0:2?");
  EXPECT_STREQ(node.chosen.rails[1].device, "mlx4_0");
  EXPECT_EQ(node.chosen.rails[1].port, 2U);
  EXPECT_EQ(node.Rails("mlx4_0"), "mlx4_0:1 mlx4_0:2?");
  EXPECT_EQ(node.Rails("mlx4_0:2"), "mlx4_0:2!");
  node.expected = 2;
  EXPECT_EQ(node.Rails(), "mlx4_0:1 mlx4_0:2!");
  node.expected = 0;
  node.SetState("mlx4_0", kDown);
  EXPECT_EQ(node.Rails(), "mlx4_0:1! mlx4_0:2?");
  node.SetState("mlx4_0", "4: ACTIVE", 2);
  EXPECT_EQ(node.Rails(), "mlx4_0:2 mlx4_0:1?");
}

TEST(Machines, AwsP5) {
  Machine p5;
  for (int i = 0; i < 32; i++) {
    const string name = "rdmap" + to_string(79 + i) + "s0";
    p5.Add({.name = name, .pci = Pci(79 + i), .layer = "Unspecified", .gbps = 100});
    p5.tree.Write("sys/class/infiniband/" + name + "/node_type", "7: unspecified");
  }
  p5.Add(Roce("mlx5_0", Pci(2), "10.0.0.1"));
  EXPECT_FALSE(p5.Prefers());
  p5.Rails("", SHK_RDMA_ALL_KINDS);
  EXPECT_EQ(p5.chosen.count, 32U);
  EXPECT_EQ(p5.chosen.kind, SHK_RDMA_EFA);
  EXPECT_GT(SHK_MAX_RAILS, 32);
}

TEST(Machines, OtherFabricsBesideARoceNic) {
  for (const string fabric : {"cxi0", "hfi1_0"}) {
    Machine node;
    node.Add(Roce("mlx5_0", Pci(2), "10.0.0.1"));
    EXPECT_TRUE(node.Prefers());
    if (fabric == "cxi0") {
      node.tree.Write("sys/class/cxi/cxi0/dev", "240:0");
    } else {
      node.Add({.name = fabric, .pci = Pci(3), .gbps = 100});
    }
    EXPECT_FALSE(node.Prefers());
    EXPECT_EQ(node.Rails("", SHK_RDMA_ALL_KINDS), fabric);
    EXPECT_TRUE(node.Prefers("mlx5_0"));
  }
  Machine iwarp;
  iwarp.Add(Roce("irdma0", Pci(2), "10.0.0.1"));
  iwarp.tree.Write("sys/class/infiniband/irdma0/node_type", "4: RNIC");
  EXPECT_FALSE(iwarp.Prefers());
}

TEST(Machines, TcpClusterWithRdmaCapableNics) {
  Machine node;
  EXPECT_FALSE(node.Prefers());
  EXPECT_EQ(node.Rails(), "no InfiniBand or RoCE port can be used; this node has no RDMA device");
  node.Add(Roce("mlx5_0", Pci(2), kManagement));
  node.Add(DownRoce("mlx5_1", Pci(2, 1)));
  node.Add(DownRoce("mlx5_2", Pci(3)));
  node.AddPlainNic();
  EXPECT_FALSE(node.Prefers());
  EXPECT_EQ(node.Rails().substr(0, 7), "mlx5_0 ") << "for whoever asks for verbs";
  EXPECT_STREQ(node.chosen.hidden, "");

  node.tree.Write("sys/class/net/if_mlx5_2/carrier_up_count", "1");
  EXPECT_TRUE(node.Prefers()) << "that port has had a link";
  node.RouteThrough("if_mlx5_0");
  EXPECT_EQ(node.Rails(), "mlx5_2! mlx5_1?");
}

TEST(Machines, InfinibandDownBesideRoce) {
  for (const string address : {kManagement, "10.0.0.1"}) {
    Machine node;
    node.Add({.name = "mlx5_0", .pci = Pci(2), .state = kDown});
    node.Add(Roce("mlx5_1", Pci(3), address));
    EXPECT_TRUE(node.Prefers());
    EXPECT_EQ(node.Rails(), "mlx5_0!");
  }
}

TEST(Machines, BondsThatTheNicMakes) {
  Machine node;
  for (int i = 0; i < 3; i++) {
    const string name = "mlx5_bond_" + to_string(i);
    node.Add(Roce(name, Pci(2 + i), i == 0 ? kManagement : "10.0.0." + to_string(i)));
    node.Bond({name}, "bond" + to_string(i));
  }
  node.RouteThrough("bond0");
  EXPECT_EQ(node.Rails(), "mlx5_bond_1 mlx5_bond_2");
}

TEST(Machines, CardWithRoceAndAnUncabledInfinibandPort) {
  for (const string address : {kManagement, "10.0.0.1"}) {
    Machine node;
    node.Add(Roce("mlx5_0", Pci(2), address));
    node.Add({.name = "mlx5_1", .pci = Pci(2, 1), .state = kDown});
    EXPECT_EQ(node.Rails(), "mlx5_0");
    EXPECT_TRUE(node.Prefers());
    node.SetState("mlx5_1", "2: INIT");
    EXPECT_EQ(node.Rails(), "mlx5_1!");
  }
  Machine node;
  node.Add({.name = "mlx5_0", .pci = Pci(2), .state = kDown});
  node.Add(Roce("mlx5_1", Pci(2, 1), kManagement));
  EXPECT_EQ(node.Rails(), "mlx5_0!") << "the second port is for management";
}

TEST(Management, TheControlConnectionMayTakeARail) {
  Machine node;
  node.Add(Roce("mlx5_0", Pci(2), kManagement));
  node.Add(Roce("mlx5_1", Pci(3), "10.0.1.1"));
  EXPECT_EQ(node.Rails(), "mlx5_0 mlx5_1");
  node.tree.Write("sys/class/infiniband/mlx5_0/board_id", "another");
  EXPECT_EQ(node.Rails(), "mlx5_1");
  node.RouteThrough("if_mlx5_1");
  EXPECT_EQ(node.Rails(), "mlx5_0");
}

TEST(Management, ItsNicIsTheRailWhereThereIsNoOther) {
  Machine node;
  node.Add(Roce("mlx5_bond_0", Pci(2), kManagement));
  node.Bond({"mlx5_bond_0"}, "bond0");
  node.RouteThrough("bond0");
  EXPECT_TRUE(node.Prefers());
  node.AddPlainNic();
  EXPECT_FALSE(node.Prefers());
  node.gid_index = 3;
  EXPECT_TRUE(node.Prefers());
  node.gid_index = -1;
  node.RouteThrough("eno1");
  EXPECT_TRUE(node.Prefers());
  node.RouteThrough("bond0");
  node.AddGpus(1);
  EXPECT_TRUE(node.Prefers());
}

TEST(Machines, SoftRoce) {
  Machine node;
  node.Add(Roce("rxe0", "", "10.232.0.1"));
  node.Add(DownRoce("rxe1", ""));
  EXPECT_EQ(node.Rails(), "rxe0 rxe1!");
  EXPECT_EQ(node.chosen.rails[0].rail.rated_bits_per_second, 0U);
  EXPECT_EQ(node.Rails("rxe0"), "rxe0");
  EXPECT_EQ(node.Rails("rxe0:1,rxe1"), "rxe0 rxe1!");
  EXPECT_EQ(node.Rails("fab0"),
            "--rails: there is no RDMA port fab0; this node has rxe0, rxe1 (not named)");
  EXPECT_TRUE(node.Prefers());
  EXPECT_FALSE(node.Prefers("fab0"));
  EXPECT_FALSE(node.Prefers("", true));
  EXPECT_TRUE(node.Prefers("rxe0", true));
  node.tree.Remove("sys/class/infiniband/rxe0/ports/1/gids");
  node.SetState("rxe0", kDown);
  EXPECT_TRUE(node.Prefers());
  EXPECT_EQ(node.Rails(), "rxe0! rxe1!");
}

TEST(SparePorts, AreToldFromPortsThatAreDown) {
  Machine node;
  for (int card = 0; card < 2; card++) {
    node.Add({Mlx(2 * card), Pci(2 + card)});
    node.Add({.name = Mlx(2 * card + 1), .pci = Pci(2 + card, 1), .state = kDown});
  }
  node.Add({.name = "mlx5_4", .pci = Pci(9), .state = kDown, .model = "another"});
  node.Add(DownRoce("mlx5_5", Pci(10)));
  EXPECT_EQ(node.Rails(), "mlx5_0 mlx5_2 mlx5_1? mlx5_3? mlx5_4?");
  node.SetState("mlx5_2", kDown);
  EXPECT_EQ(node.Rails(), "mlx5_0 mlx5_2! mlx5_1? mlx5_3? mlx5_4?");
  node.SetState("mlx5_2", "4: ACTIVE");
  node.SetState("mlx5_1", "2: INIT");
  node.tree.Write("sys/class/infiniband/mlx5_3/ports/1/lid", "0x1f");
  node.tree.Write("sys/class/infiniband/mlx5_3/ports/1/counters/link_downed", "1");
  EXPECT_EQ(node.Rails(), "mlx5_0 mlx5_2 mlx5_1! mlx5_3! mlx5_4?");
}

TEST(SparePorts, ARocePortThatLostItsAddressIsDown) {
  Machine node;
  node.Add(Roce("mlx5_1", Pci(3), ""));
  EXPECT_FALSE(node.Prefers());
  EXPECT_EQ(node.Rails(), "mlx5_1");
  node.Add(Roce("mlx5_0", Pci(2), "10.0.0.1"));
  EXPECT_EQ(node.Rails(), "mlx5_0 mlx5_1!");
  EXPECT_STREQ(node.chosen.rails[1].rail.state, "without an IP address");
  EXPECT_EQ(node.Rails("mlx5_1"), "mlx5_1");
}

TEST(Gids, TheBestIsChosenUnlessOneIsAskedFor) {
  Machine node;
  node.Add(Roce("mlx5_0", Pci(2), ""));
  const auto index = [&] {
    EXPECT_EQ(node.Rails(), "mlx5_0");
    return node.chosen.rails[0].gid_index;
  };
  EXPECT_EQ(index(), 1U);
  node.SetGid("mlx5_0", 5, "2001:0db8:0000:0000:0000:0000:0000:0001", "RoCE v2");
  node.SetGid("mlx5_0", 6, "0000:0000:0000:0000:0000:ffff:0a00:0001", "IB/RoCE v1");
  EXPECT_EQ(index(), 5U);
  node.SetGid("mlx5_0", 11, "0000:0000:0000:0000:0000:ffff:0a00:0001", "RoCE v2");
  node.SetGid("mlx5_0", 100, "0000:0000:0000:0000:0000:ffff:0a00:0002", "RoCE v2");
  EXPECT_EQ(index(), 11U);
  node.gid_index = 6;
  EXPECT_EQ(index(), 6U);
  node.gid_index = 4;
  EXPECT_EQ(node.Rails(), "--gid-index or NCCL_IB_GID_INDEX: mlx5_0 has no GID 4; its best is 11");
  EXPECT_TRUE(node.Prefers());

  Machine infiniband;
  infiniband.Add({"mlx5_0", Pci(2)});
  infiniband.gid_index = 3;
  EXPECT_EQ(infiniband.Rails(), "mlx5_0");
  EXPECT_EQ(infiniband.chosen.rails[0].gid_index, 0U);
}

TEST(Rails, ALibraryThatChoosesItsOwnCannotHideOneThatIsDown) {
  Machine node;
  node.Add({"mlx5_0", Pci(2)});
  node.Add({.name = "mlx5_1", .pci = Pci(2, 1), .state = kDown});
  node.Add({"mlx5_2", Pci(3)});
  node.SetState("mlx5_2", kDown);
  const auto is_wanted = [&](shk_transport_kind_t kind) {
    const shk_transport_config_t config = node.Config();
    shk_transport_info_t info = {};
    shk_summarise_nics(&config, shk_transport_traits(kind), &info);
    EXPECT_EQ(info.port_count, 3U);
    EXPECT_EQ(info.working_nics, 1U);
    EXPECT_STREQ(info.ports[1].state, "DOWN (Polling)");
    return !info.ports[1].is_spare;
  };
  EXPECT_TRUE(is_wanted(SHK_TRANSPORT_NCCL));
  const std::pair<string, bool> lists[] = {
      {"mlx5", true},      {"=mlx5", false},       {"=mlx5_0,mlx5_2:1", true}, {"mlx5_2:2", false},
      {"^=mlx5_2", false}, {"^mlx5_0,mlx4", true}, {"mlx5_20", false}};
  for (const auto &[list, wanted] : lists) {
    node.tree.Write("etc/nccl.conf", "NCCL_IB_HCA=" + list);
    EXPECT_EQ(is_wanted(SHK_TRANSPORT_NCCL), wanted) << list;
  }
  EXPECT_TRUE(is_wanted(SHK_TRANSPORT_MPI));
  setenv("UCX_NET_DEVICES", "mlx5_0:1", 1);
  EXPECT_FALSE(is_wanted(SHK_TRANSPORT_MPI));
  unsetenv("UCX_NET_DEVICES");
}

TEST(Rails, SizesOfOneCloudAreNotOneModel) {
  const auto model = [](const string &cpus) {
    Machine vm;
    vm.tree.Write("sys/class/dmi/id/product_name", "Virtual Machine");
    vm.tree.Write("sys/devices/system/cpu/present", cpus);
    const shk_transport_config_t config = vm.Config();
    shk_transport_info_t info = {};
    shk_summarise_nics(&config, shk_transport_traits(SHK_TRANSPORT_VERBS), &info);
    return string(info.model);
  };
  EXPECT_EQ(model("0-95"), model("0-95"));
  EXPECT_NE(model("0-95"), model("0-175"));
}

TEST(Rails, ANodeKeepsItsOwnNamesForItsNics) {
  shk_rail_match_t *match = nullptr;
  ASSERT_EQ(shk_rail_match_create(3, &match, nullptr), SHK_OK);
  for (int node = 0; node < 3; node++) {
    shk_transport_info_t info = {.rail_count = 2};
    for (int nic = 0; nic < 2; nic++) {
      shk_format(info.rails[nic].name, SHK_RAIL_NAME_SIZE, "mlx5_%d", nic);
      shk_format(info.rails[nic].subnet, SHK_RAIL_NAME_SIZE, "10.%d", node == 2 ? 1 - nic : nic);
    }
    ASSERT_EQ(shk_rail_match_add(match, node, &info, nullptr), SHK_OK);
  }
  const shk_own_nic_t *own = shk_rail_match_nic(match, 2, 0);
  ASSERT_NE(own, nullptr);
  EXPECT_STREQ(shk_rail_match_rail(match, 0)->name, "mlx5_0");
  EXPECT_STREQ(own->name, "mlx5_1");
  shk_rail_match_destroy(match);
}

TEST(Rails, TooManyAreRefused) {
  Machine node;
  for (int i = 0; i <= SHK_MAX_RAILS; i++) {
    node.Add({Mlx(i), Pci(i)});
  }
  EXPECT_EQ(node.Rails(), "more than 64 RDMA ports; choose some with --rails");
}

}  // namespace
