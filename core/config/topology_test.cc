#include "core/config/topology.h"

#include <gtest/gtest.h>

#include <map>
#include <string>

#include "core/config/csv.h"

namespace {

std::map<std::string, std::string> files;

shk_status_t Open(const char *path, size_t, shk_textfile_t *file, shk_error_t *error) {
  if (files.count(path) == 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s: cannot be read", path);
  }
  return shk_textfile_from_bytes(path, files[path].data(), files[path].size(), file, error);
}

// "NAME/LEVEL=HOSTS " for each switch and "?HOSTS" for the unplaced; or the error.
std::string View(const std::string &text, const char *list, const char *rail = nullptr) {
  files["etc/top"] = text;
  shk_topology_t *topology = nullptr;
  shk_error_t error;
  if (shk_topology_read(Open, "etc/top", &topology, &error) != SHK_OK) {
    return error.text;
  }
  shk_hostlist_t *hosts = nullptr;
  shk_hostlist_t *unplaced = shk_hostlist_create();
  shk_switches_t switches;
  EXPECT_EQ(shk_hostlist_parse(list, &hosts, &error), SHK_OK);
  EXPECT_EQ(shk_topology_switches(topology, hosts, rail, &switches, &error), SHK_OK);
  EXPECT_EQ(shk_topology_unplaced(topology, hosts, rail, unplaced, &error), SHK_OK);
  std::string view;
  for (uint32_t i = 0; i < switches.count; i++) {
    const shk_switch_t &item = switches.items[i];
    view += std::string(item.name) + "/" + std::to_string(item.level) + "=";
    for (uint32_t k = 0; k < item.host_count; k++) {
      view += std::to_string(item.hosts[k]);
    }
    view += " ";
  }
  for (uint32_t i = 0; i < shk_hostlist_count(unplaced); i++) {
    view += std::string("?") + shk_hostlist_name(unplaced, i);
  }
  shk_switches_free(&switches);
  shk_hostlist_destroy(hosts);
  shk_hostlist_destroy(unplaced);
  shk_topology_destroy(topology);
  return view;
}

TEST(Topology, ReadsEverySpellingOfATree) {
  files["etc/leaves"] = "SwitchName=a Nodes=n[0-1]\nInclude /more\n";
  files["/more"] = "SwitchName=b Nodes=n[2,3]";
  for (const char *text : {
           "SwitchName=a Nodes=n[0-1]\nSwitchName=b Nodes=n2,n3\nSwitchName=top Switches=a,b",
           "# c\nswitchname = top SWITCHES=\"a,b\" LinkSpeed=9 # c\r\n SwitchName=a \\ \n"
           "Nodes=n0,\\\n  n1\nSwitchName=b Nodes=n[2,\\\n3],n0\n",
           "include leaves\nSwitchName=top\u00A0Switches=a,b\n\n# between\n \nSwitchName=twin "
           "Switches=top",
           "SwitchName=a Level=0 LinkSpeed=1 Nodes=n[0-1].lab\nSwitchName=b Level=0 Nodes=n[2-3]\n"
           "SwitchName=top Level=1 Nodes=n[0-3] Switches=a,b",
       }) {
    EXPECT_EQ(View(text, "n[0-4]"), "a/0=01 b/0=23 top/1=0123 ?n4") << text;
  }
}

TEST(Topology, JoinsNeighbouringBlocks) {
  EXPECT_EQ(View("BlockName=a Nodes=n[0-1]\nBlockName=b Nodes=n[2-3]\nBlockName=c Nodes=n[4-5]\n"
                 "BlockSizes=2,4,8",
                 "n[0-5]"),
            "a/0=01 b/0=23 c/0=45 a..b/1=0123 a..c/2=012345 ");
}

TEST(Topology, ReadsWhatScontrolShowsOfBlocksRingsAndToruses) {
  for (const char *text : {
           "BlockName=a BlockIndex=0 Nodes=n[0-1] BlockSize=2\n"
           "BlockName=b BlockIndex=1 Nodes=n[2-3] BlockSize=2\n"
           "AggregatedBlock=a,b BlockIndex=2 Nodes=n[0-3] BlockSize=4\n",
           "RingName=a Nodes=n[0-1] RingSize=2\nRingName=b Nodes=n[2-3] RingSize=2\n",
           "TorusName=a Dims=2x1x1 Nodes=n[0-1]\n  TorusName=a PlacementDims=1x1x1(1) Anchors=2\n"
           "TorusName=b Dims=2x1x1 Nodes=n[2-3]\n",
       }) {
    EXPECT_EQ(View(text, "n[0-3]"), "a/0=01 b/0=23 ") << text;
  }
}

const std::string kYamlTree = R"(- topology: ib
  tree:
    switches:
      - switch: a
        nodes: n[0-1]
      - switch: b
        nodes: n2,n3
      - switch: top
        children: a,b
)";
const std::string kYamlBlocks = R"(- topology: racks
  block:
    block_sizes:
      - 2
      - 4
    blocks:
      - block: a
        nodes: n[2-3]
      - block: b
        nodes: n[4-5]
)";

TEST(TopologyYaml, ReadsEverySpellingOfATree) {
  for (const std::string &text : {
           kYamlTree,
           "# made by a script\r\n---\n" + kYamlTree + "  an_option_of_a_later_slurm: 1\n---\n",
           "- {topology: none, cluster_default: true, flat: true}\n" + kYamlTree,
           std::string(
               R"([{"tree": {"switches": [{"switch": "a", "nodes": ["n0", n1], children: ""},
             {switch: b, nodes: 'n[2-3]'}, {children: [a, b], nodes: ~, switch: top}]}}])"),
       }) {
    EXPECT_EQ(View(text, "n[0-4]"), "a/0=01 b/0=23 top/1=0123 ?n4") << text;
  }
}

TEST(TopologyYaml, TakesEachHostFromTheDefaultTopologyOrElseTheFirstThatHasIt) {
  const std::string by_default = "  cluster_default: true\n";
  EXPECT_EQ(View(kYamlTree + kYamlBlocks, "n[0-5]"), "a/0=01 b/0=23 racks/b/0=45 top/1=0123 ");
  EXPECT_EQ(View(kYamlTree + by_default + kYamlBlocks + by_default, "n[0-3]"),
            "a/0=01 b/0=23 top/1=0123 ");
  EXPECT_EQ(View(kYamlTree + kYamlBlocks + by_default, "n[0-5]"),
            "a/0=23 b/0=45 ib/a/0=01 a..b/1=2345 ");
  EXPECT_EQ(
      View("- {topology: one, ring: {rings: [{ring: r, nodes: &some 'n[0-1]'}]}}\n"
           "- {topology: two, torus3d: {toruses: [{name: t, dims: {x: 4, y: 1, z: 1},\n"
           "   regions: [{nodes: *some}, {nodes: n2}]}]}}\n"
           "- {topology: three, block: {block_sizes: [1, 2], blocks: [{block: a, nodes: n3},\n"
           "   {block: b, nodes: n4}]}}\n",
           "n[0-4]"),
      "r/0=01 two/t/0=2 three/a/0=3 three/b/0=4 three/a..three/b/1=34 ");
}

TEST(TopologyYaml, SaysWhereAFileIsWrongOrTooLarge) {
  std::string doubling = "- topology: t\n  k0: &k0 [x, x, x, x]\n";
  std::string anchors = "- topology: [";
  for (int i = 1; i < 5000; i++) {
    const std::string own = "k" + std::to_string(i), last = "*k" + std::to_string(i - 1);
    doubling += i < 25 ? "  " + own + ": &" + own + " [" + last + ", " + last + "]\n" : "";
    anchors += "&" + own + " x,";
  }
  const std::pair<std::string, const char *> rows[] = {
      {kYamlTree + "      - switch: c\n        node: n4\n", ":11: 'node'"},
      {kYamlTree + "      - switch: c\n        nodes: n[3-1]\n", ":11: 'n[3-1]'"},
      {kYamlTree + "      - switch: c\n        children: d\n", ":11: no entry defines 'd'"},
      {kYamlTree + "      - switch: a\n", ":10: 'a' is already defined at etc/top:4"},
      {kYamlTree + "      - nodes: n4\n", ":10: the entry has no 'switch:'"},
      {kYamlTree + "        switch: c\n", ":10: 'switch' is given twice"},
      {kYamlTree + "        nodes: n4\n", ":8: 'top' has both"},
      {kYamlTree + "      - n4\n", ":10: 'key: value' is expected"},
      {kYamlTree + "      - {switch: {}}\n", ":10: a plain text is expected"},
      {kYamlTree + "  cluster_default: maybe\n", ":10: 'maybe'"},
      {kYamlTree + "\t- x\n", ":10: is not YAML"},
      {kYamlTree + "  x: \xE9\n", ":10: is not YAML"},
      {kYamlTree + "---\n" + kYamlBlocks, ":11: a second document"},
      {"- topology: t\n  tree: {switch: a}", ":2: the tree has no 'switches:'"},
      {"- topology: t\n  flat: true", ": puts no host"},
      {"- topology: " + std::string(100000, '['), ":1: has more than 32 levels, 4096"},
      {anchors + "]", ":1: has more than 32 levels, 4096"},
      {"- topology: &self [*self]", ":1: has more than 32 levels or"},
      {doubling, ":2: has more than 32 levels or"},
  };
  for (const auto &[text, error] : rows) {
    EXPECT_EQ(View(text, "n1").substr(strlen("etc/top"), strlen(error)), error);
  }
}

TEST(Topology, MatchesDomainsOnlyWhereThatIsUnambiguous) {
  EXPECT_EQ(
      View("SwitchName=a Nodes=n0,n1.east,n1.west,n2,n3.east", "n0.lab,n1,n2.east,n2.west,n3.west"),
      "a/0=0 ?n1?n2.east?n2.west?n3.west");
}

TEST(Topology, ReadsATableForEachRail) {
  const char *text =
      "Cabling, hall 2\n\nSwitch;Note;HOST;Rail\nleaf 1;\"a;\nb\";n[0-1];r0\n;;;\n"
      "x;;n0;r1\n\"y\";; n1 ;r1\nz;;n2;\n";
  EXPECT_EQ(View(text, "n[0-2]", "r0"), "leaf 1/0=01 z/0=2 ");
  EXPECT_EQ(View(text, "n[0-2]", "r1"), "x/0=0 y/0=1 z/0=2 ");
  EXPECT_EQ(View(text, "n[0-2]", "r2"), "z/0=2 ?n0?n1");
  EXPECT_EQ(View(text, "n[0-2]"), View(text, "n[0-2]", "r0"));
}

TEST(Topology, ReadsIbnetdiscover) {
  const char *text = R"text(# Topology file
switchguid=0xa(a)
Switch 8 "S-0a" # "MF0;leaf:MQM8700/U1" enhanced port 0 lid 1 lmc 0
[1] "H-01"[1](1) # "n0 mlx5_0" lid 5 4xHDR
[2] "H-02"[1](2) # "n1 HCA-1" lid 6 4xHDR
[3] "H-03"[1](3) # "MT4123 ConnectX6 Mellanox Technologies" lid 7 4xHDR
[4] "H-07"[1](7) # "n3 mlx5_0" lid 7 4xHDR
[7] "S-0c"[1] # "spine" lid 3 4xHDR
[8] "S-0d"[1] # "spine" lid 4 4xHDR

Switch 8 "S-0b" # "" base port 0 lid 2 lmc 0
[1] "H-04"[1](4) # "n2.lab mlx5_0" lid 8 4xHDR
[2] "H-05"[1](5) # "n0 mlx5_1" lid 9 4xHDR
[3] "H-08"[1](8) # "n3 mlx5_0" lid 9 4xHDR
[7] "S-0c"[2] # "spine" lid 3 4xHDR
[8] "S-0d"[2] # "spine" lid 4 4xHDR

Switch 8 "S-0c" # "spine" base port 0 lid 3 lmc 0
[1] "S-0a"[7] # "MF0;leaf:MQM8700/U1" lid 1 4xHDR
[3] "H-06"[1](6) # "manager mlx5_0" lid 10 4xHDR

Ca 1 "H-01" # "n0 mlx5_0"
[1](1) "S-0a"[1] # lid 5 lmc 0 "MF0;leaf:MQM8700/U1" lid 1 4xHDR
)text";
  EXPECT_EQ(View(text, "n[0-3]", "mlx5_0"), "leaf/0=01 S-0b/0=2 spine S-0c and 1 more/1=012 ?n3");
  EXPECT_EQ(View(text, "n[0-1],MT4123", "mlx5_1"), "S-0b/0=0 ?n1?MT4123");
}

TEST(Topology, ReadsThePortsOfIbnetdiscover) {
  const char *text = R"text(ibwarn: [7] mad_rpc: _do_madrpc failed
SW     1  9 0x000000000000000a 4x SDR                                    'a'
SW     1  8 0x000000000000000a 4x HDR - SW     3  1 0x000000000000000c ( 'a' - 'Bob's - top' )
SW     1  1 0x000000000000000a 4x HDR - CA     5  1 0x0000000000000001 ( 'a' - 'n0 mlx5_0' )
SW     2  8 0x000000000000000b 4x FDR10 - SW     3  2 0x000000000000000c ( 'b' - 'Bob's - top' )
CA     6  1 0x0000000000000002 ?? ??? - SW     2  1 0x000000000000000b ( 'n1 HCA-1' - 'b' )
CA     7  2 0x0000000000000003 4x HDR - SW     2  2 0x000000000000000b ( 'n2 mlx5_0' - 'b' )
RT     8  1 0x0000000000000004 4x HDR - SW     2  3 0x000000000000000b ( 'n3' - 'b' )
CA     9  1 0x0000000000000005 4x HDR - CA    10  1 0x0000000000000006 ( 'n3 mlx5_0' - 'n4' )
)text";
  EXPECT_EQ(View(text, "n[0-3]", "mlx5_0"), "a/0=0 b/0=1 Bob's - top/1=01 ?n2?n3");
  EXPECT_EQ(View(text, "n0", "mlx5_0/gpu3"), "a/0=0 ");
  EXPECT_EQ(View(text, "n2", "mlx5_0:2"), "b/0=0 ");
}

TEST(Topology, SaysWhereAFileIsWrong) {
  const char *const rows[][2] = {
      {"", "etc/top: is not Slurm's"},
      {"BlockSizes=4", "etc/top: puts no host"},
      {"\nSwitchName=a \\\nNodes=n[3-1]", "etc/top:2: "},
      {"SwitchName=a Nodes=n[1-", "etc/top:1: "},
      {"SwitchName=a Node=n1", "etc/top:1: 'Node'"},
      {"SwitchName=a Nodes=n1 n2", "etc/top:1: 'n2' is not Key=value"},
      {"SwitchName=a Nodes=n1 Switches=b", "etc/top:1: 'a' has both"},
      {"SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2", "etc/top:2: 'a' is already defined"},
      {"SwitchName=a Nodes=n1\nSwitchName=b Switches=a,c", "etc/top:2: no SwitchName= defines 'c'"},
      {"SwitchName=a Switches=a", "etc/top:1: the switches below 'a' form a cycle"},
      {"BlockName=a Nodes=n1\nBlockSizes=4,6", "etc/top:2: BlockSizes takes"},
      {"Include top", "etc/top:1: includes are more than 8 deep"},
      {"\nInclude gone", "etc/top:2: etc/gone: cannot be read"},
      {"host,switch\nn1,a\nn1,b", "etc/top:3: an earlier row puts n1 on 'a'"},
      {"host,switch\nn1,", "etc/top:2: the row has no switch"},
      {"host,switch\nn1,a,b", "etc/top:2: has more cells"},
      {"host,switch\nn1,\"a", "etc/top:2: a quote is never closed"},
      {"host,node,switch\n", "etc/top:1: the column 'node' repeats"},
      {"Switch 8 \"S-0a\"\n[1] \"H-01\"[1] # \"n0 ml", "etc/top:2: a quote is never closed"},
      {"CA 5 1 0x01 4x HDR - SW 1", "etc/top:1: has no description"},
      {"CA 5 1 0x01 4x HDR - SW 1 1 0x0a ( 'n0 HCA-1' - 'le", "etc/top:1: does not have both ends"},
  };
  for (const auto &row : rows) {
    EXPECT_EQ(View(row[0], "n1").substr(0, strlen(row[1])), row[1]);
  }
}

TEST(Csv, ReadsNumbersOnlyWhereTheyAreUnambiguous) {
  const struct {
    const char *text;
    char separator;
    double value;
  } rows[] = {{"12.5", ',', 12.5},
              {"12,5", ',', 12.5},
              {"1,234", ';', 1.234},
              {"0,234", '\t', 0.234},
              {"1,234.5", ',', 1234.5},
              {"1.234,5", ';', 1234.5},
              {"1,048,576", ',', 1 << 20},
              {"1,5E+1", ';', 15},
              {"N/A", ',', -1},
              {"", ',', -1},
              {"1\u00A0024", ';', 1024}};
  double value = 0;
  for (const auto &row : rows) {
    EXPECT_EQ(shk_csv_parse_number(row.text, row.separator, &value, nullptr), SHK_OK) << row.text;
    EXPECT_DOUBLE_EQ(value, row.value) << row.text;
  }
  for (const char *text : {"1,234", "-1", "inf", "1e99", "1.2.3", "0x10", ".", "1 2", "fast"}) {
    EXPECT_EQ(shk_csv_parse_number(text, ',', &value, nullptr), SHK_ERR_INVALID) << text;
  }
}

}  // namespace
