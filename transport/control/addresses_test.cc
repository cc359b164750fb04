#include "transport/control/addresses.h"

#include <gtest/gtest.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

namespace fs = std::filesystem;

TEST(InterfaceTier, PutsRailsLastAndAnRdmaManagementBondBeforeThem) {
  const std::string root = testing::TempDir() + "tiers";
  const auto write = [&](const std::string &path, const std::string &text) {
    fs::create_directories(fs::path(root + path).parent_path());
    std::ofstream(root + path) << text;
  };
  write("/proc/net/route",
        "Iface\tDestination\tGateway\nbond0\t00000000\t0100000A\neno2\t00000000\t0101000A\n"
        "ens1\t0000090A\t00000000\n");
  write("/sys/class/net/eno1/type", "1\n");
  write("/sys/class/net/fabric0/type", "32\n");
  write("/sys/class/net/ens1/device/infiniband/mlx5_0/node_type", "1: CA\n");
  write("/sys/class/net/bond0/lower_ens8/device/infiniband/mlx5_8/node_type", "1: CA\n");
  write("/sys/class/net/vlan7/lower_bond1/lower_ens2/device/infiniband/mlx5_2/node_type", "");
  write("/sys/class/infiniband/rxe0/ports/1/gid_attrs/ndevs/0", "soft10\n");
  const struct {
    const char *interface;
    bool has_host_name;
    const char *rails;
    shk_address_tier_t tier;
  } rows[] = {
      {"eno1", true, "", SHK_TIER_MAIN},        {"eno2", false, "", SHK_TIER_MAIN},
      {"eno1", false, "", SHK_TIER_OTHER},      {"soft1", false, "soft10", SHK_TIER_OTHER},
      {"bond0", false, "", SHK_TIER_MAIN_ROCE}, {"ens1", true, "", SHK_TIER_MAIN_ROCE},
      {"ens1", false, "", SHK_TIER_RAIL},       {"ens1:1", false, "", SHK_TIER_RAIL},
      {"vlan7", false, "", SHK_TIER_RAIL},      {"soft10", false, "", SHK_TIER_RAIL},
      {"fabric0", true, "", SHK_TIER_RAIL},     {"eno1", true, "eno3,eno1", SHK_TIER_RAIL},
  };
  for (const auto &row : rows) {
    EXPECT_EQ(shk_interface_tier(root.c_str(), row.interface, row.has_host_name, row.rails),
              row.tier)
        << row.interface << " " << row.has_host_name;
  }
}

TEST(Addresses, AListSurvivesTheInvitationsText) {
  shk_contact_t sent = {.port = 7373};
  ASSERT_EQ(shk_token_create(&sent.token, nullptr), SHK_OK);
  ASSERT_EQ(shk_addresses_list("", &sent, nullptr), SHK_OK);
  char text[512];
  shk_contact_format(&sent, text, sizeof text);
  shk_contact_t received;
  ASSERT_EQ(shk_contact_parse(text, &received, nullptr), SHK_OK);
  EXPECT_STREQ(received.hosts, sent.hosts);
}

TEST(Addresses, AChoiceIsAnInterfaceOrAnAddress) {
  shk_contact_t contact = {};
  shk_address_owner_t owner = SHK_ADDRESS_OWN;
  ASSERT_EQ(shk_addresses_choose("lo", &contact, &owner, nullptr), SHK_OK);
  EXPECT_NE(strstr(contact.hosts, "127.0.0.1"), nullptr);
  EXPECT_EQ(owner, SHK_ADDRESS_LOOPBACK);
  ASSERT_EQ(shk_addresses_choose("203.0.113.7", &contact, &owner, nullptr), SHK_OK);
  EXPECT_STREQ(contact.hosts, "203.0.113.7");
  EXPECT_EQ(owner, SHK_ADDRESS_FOREIGN);
  shk_error_t error;
  EXPECT_EQ(shk_addresses_choose("a,b", &contact, &owner, &error), SHK_ERR_INVALID);
  EXPECT_NE(strstr(error.text, "no interface of this machine (lo"), nullptr) << error.text;
}

}  // namespace
