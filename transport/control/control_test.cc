#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "core/base/clock.h"
#include "transport/control/client.h"
#include "transport/control/handshake.h"
#include "transport/control/server.h"

namespace {

constexpr int64_t kWaitPolicy = 20 * SHK_SECOND;
std::atomic<int> stuck_state;
std::atomic<int> delays;

void BytesCodec(shk_wire_t *wire, void *message) {
  auto *bytes = static_cast<std::vector<uint8_t> *>(message);
  shk_wire_bytes(wire, bytes->data(), bytes->size());
}

class Control : public testing::Test {
 protected:
  void Open(int64_t silence_ns = kWaitPolicy, uint32_t ranks = 2) {
    ASSERT_EQ(shk_token_create(&contact_.token, nullptr), SHK_OK);
    const shk_server_config_t config = {&contact_.token, 0, true, ranks, silence_ns};
    ASSERT_EQ(shk_server_open(&config, &server_, nullptr), SHK_OK);
    contact_.port = shk_server_port(server_);
    strcpy(contact_.hosts, "127.0.0.1");
  }

  void TearDown() override {
    shk_client_close(client_);
    shk_channel_close(&connection_.channel);
    shk_server_close(server_);
    for (int stranger : strangers_) {
      close(stranger);
    }
  }

  bool PollUntil(const std::function<bool()> &done) {
    const shk_server_events_t events = {
        [](void *self, const shk_hello_t *hello, bool, shk_error_t *) {
          static_cast<Control *>(self)->joined_.push_back(hello->node);
          return true;
        },
        [](void *self, uint32_t, const shk_message_t *message) {
          shk_reply_t reply = {};
          if (message->type == SHK_MESSAGE_REPLY &&
              shk_message_decode(message, shk_reply_codec, &reply)) {
            static_cast<Control *>(self)->reply_.assign(reply.body.bytes,
                                                        reply.body.bytes + reply.body.size);
          }
        },
        [](void *self, uint32_t, shk_status_t cause) {
          static_cast<Control *>(self)->loss_ = cause;
        },
        [](void *self, const shk_hello_t *hello) {
          static_cast<Control *>(self)->failure_ = hello->failure.reason.text;
        },
        this};
    for (const int64_t end = shk_clock_ns() + kWaitPolicy; shk_clock_ns() < end;) {
      if (done()) {
        return true;
      }
      if (server_ != nullptr) {
        shk_server_poll(server_, 5, &events);
      }
    }
    return false;
  }

  shk_status_t Dial(uint32_t rank, shk_control_connection_t *connection) {
    shk_hello_t hello = hello_;
    hello.rank = rank;
    std::atomic<int> status = -1;
    std::thread dialler([&] {
      status = shk_control_connect(
          &contact_, &hello, shk_clock_ns() + kWaitPolicy, [](const shk_hello_t *) { delays++; },
          connection, &error_);
    });
    PollUntil([&] { return status >= 0; });
    dialler.join();
    return static_cast<shk_status_t>(status.load());
  }

  void Start(int64_t grace_ns = kWaitPolicy) {
    shk_client_config_t config = {.on_stuck = [](shk_client_state_t state) { stuck_state = state; },
                                  .grace_ns = grace_ns};
    sigemptyset(&config.signals);
    ASSERT_EQ(shk_client_start(&connection_, &config, &client_, nullptr), SHK_OK);
  }

  int Stranger() {
    const sockaddr_in address = {AF_INET, htons(contact_.port), {htonl(INADDR_LOOPBACK)}};
    strangers_.push_back(socket(AF_INET, SOCK_STREAM, 0));
    EXPECT_EQ(
        connect(strangers_.back(), reinterpret_cast<const sockaddr *>(&address), sizeof address),
        0);
    return strangers_.back();
  }

  /* Listens at the server's port on another loopback address. With a full queue it drops every SYN,
   * as a firewall does. */
  int Listener(const std::string &host, bool full) {
    const sockaddr_in address = {AF_INET, htons(contact_.port), {inet_addr(host.c_str())}};
    const auto *any = reinterpret_cast<const sockaddr *>(&address);
    const int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    strangers_.push_back(listener);
    EXPECT_EQ(bind(listener, any, sizeof address), 0);
    EXPECT_EQ(listen(listener, 0), 0);
    if (full) {
      strangers_.push_back(socket(AF_INET, SOCK_STREAM, 0));
      EXPECT_EQ(connect(strangers_.back(), any, sizeof address), 0);
    }
    return listener;
  }

  shk_contact_t contact_ = {};
  shk_hello_t hello_ = {.node = "node01"};
  std::string failure_;
  shk_server_t *server_ = nullptr;
  shk_control_connection_t connection_ = {.channel = {.socket = -1}};
  shk_client_t *client_ = nullptr;
  shk_error_t error_ = {};
  std::vector<std::string> joined_;
  std::vector<uint8_t> reply_;
  std::vector<int> strangers_;
  shk_status_t loss_ = SHK_OK;
};

TEST_F(Control, CarriesALargeStepItsCancellationAndItsReply) {
  Open();
  ASSERT_EQ(Dial(1, &connection_), SHK_OK);
  Start();
  std::vector<uint8_t> sent(3 << 20);
  for (size_t i = 0; i < sent.size(); i++) {
    sent[i] = static_cast<uint8_t>(i % 251);
  }
  shk_step_t step = {7, {BytesCodec, &sent}};
  shk_server_send(server_, 1, SHK_MESSAGE_STEP, shk_step_codec, &step);
  ASSERT_TRUE(PollUntil([&] { return shk_client_next_step(client_, 0, &step); }));
  EXPECT_EQ(step.kind, 7U);
  EXPECT_TRUE(shk_client_keep_going(client_));

  shk_server_send(server_, 1, SHK_MESSAGE_CANCEL, nullptr, nullptr);
  EXPECT_TRUE(PollUntil([&] { return !shk_client_keep_going(client_); }));

  std::vector<uint8_t> echo(step.body.bytes, step.body.bytes + step.body.size);
  shk_reply_t reply = {.body = {BytesCodec, &echo}};
  shk_client_reply(client_, &reply);
  ASSERT_TRUE(PollUntil([&] { return !reply_.empty(); }));
  EXPECT_TRUE(reply_ == sent);
}

/* One after another, these would take 90 s, and the dial has 20. */
TEST_F(Control, AddressesThatDropPacketsAreTriedTogether) {
  Open();
  std::string hosts;
  for (int i = 2; i < 32; i++) {
    Listener("127.0.0." + std::to_string(i), true);
    hosts += "127." + std::to_string(i) + ",";
  }
  strcpy(contact_.hosts, (hosts + "+127.0.0.1").c_str());
  delays = 0;
  EXPECT_EQ(Dial(0, &connection_), SHK_OK) << error_.text;
  EXPECT_EQ(joined_.size(), 1U);
  EXPECT_EQ(delays, 1);
}

TEST_F(Control, AWorseTierIsLeftAloneWhileABetterOneAnswers) {
  Open();
  Listener("127.0.0.2", true);
  const int rail = Listener("127.0.0.3", false);
  strcpy(contact_.hosts, "127.0.0.2,127.0.0.1+++127.0.0.3");
  ASSERT_EQ(Dial(0, &connection_), SHK_OK) << error_.text;
  EXPECT_EQ(accept(rail, nullptr, nullptr), -1);
}

TEST_F(Control, SaysWhenItHasNoDescriptorForACaller) {
  Open();
  Stranger();
  EXPECT_EQ(shk_server_shortage(server_), nullptr);
  rlimit before;
  getrlimit(RLIMIT_NOFILE, &before);
  const rlimit none = {0, before.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  shk_server_poll(server_, 1000, nullptr);
  setrlimit(RLIMIT_NOFILE, &before);
  ASSERT_NE(shk_server_shortage(server_), nullptr);
  EXPECT_NE(strstr(shk_server_shortage(server_), "Too many open files"), nullptr);
}

TEST_F(Control, AWrongTokenIsNeverHeardOf) {
  Open();
  EXPECT_FALSE(shk_server_saw_other_token(server_));
  contact_.token.key[0] ^= 1;
  EXPECT_EQ(Dial(0, &connection_), SHK_ERR_CORRUPT);
  EXPECT_TRUE(shk_server_saw_other_token(server_));
  EXPECT_NE(strstr(error_.text, "token"), nullptr) << error_.text;
  EXPECT_TRUE(joined_.empty());
}

TEST_F(Control, WhoeverReadsALaunchsTokenCannotPoseAsItsCoordinator) {
  Open();
  char line[512];
  shk_contact_format(&contact_, line, sizeof line);
  shk_contact_t overheard;
  ASSERT_EQ(shk_contact_parse(line, &overheard, nullptr), SHK_OK);
  /* It may offer a key of its own, or the named one without its private half. */
  for (const bool offers_named_key : {false, true}) {
    overheard.token.names_coordinator = offers_named_key;
    shk_server_close(server_);
    const shk_server_config_t config = {&overheard.token, 0, true, 2, kWaitPolicy};
    ASSERT_EQ(shk_server_open(&config, &server_, nullptr), SHK_OK);
    contact_.port = shk_server_port(server_);
    EXPECT_EQ(Dial(0, &connection_), offers_named_key ? SHK_ERR_CORRUPT : SHK_ERR_INVALID);
    EXPECT_TRUE(joined_.empty());
  }
}

TEST_F(Control, OnlyARankItselfCanReportItsFailure) {
  Open();
  hello_.identity = 7;
  ASSERT_EQ(Dial(0, &connection_), SHK_OK);
  hello_.failure.reason = {"it crashed"};
  shk_control_connection_t second;
  for (const uint64_t identity : {8, 7}) {
    hello_.identity = identity;
    EXPECT_EQ(Dial(0, &second), SHK_ERR_INVALID);
    EXPECT_EQ(failure_, identity == 7 ? "it crashed" : "");
  }
  EXPECT_EQ(joined_.size(), 1U);
}

TEST_F(Control, EveryRankMayBeInItsHandshakeAtOnce) {
  constexpr uint32_t kRanks = 700;
  Open(kWaitPolicy, kRanks);
  std::vector<shk_channel_t> channels;
  std::vector<shk_key_pair_t> keys(kRanks);
  for (uint32_t rank = 0; rank < kRanks; rank++) {
    channels.push_back({.socket = dup(Stranger())});
    ASSERT_EQ(shk_handshake_begin(&channels[rank], &keys[rank]), SHK_OK);
    PollUntil([polls = 0]() mutable { return polls++ > 0; });
  }
  for (uint32_t rank = 0; rank < kRanks; rank++) {
    shk_message_t answer = {};
    ASSERT_TRUE(PollUntil([&] {
      return shk_channel_receive(&channels[rank], 1024, &answer) != SHK_OK || answer.type != 0;
    }));
    ASSERT_EQ(shk_handshake_finish(&channels[rank], &contact_.token, &keys[rank], &answer), SHK_OK);
    hello_.rank = rank;
    ASSERT_EQ(shk_channel_send(&channels[rank], SHK_MESSAGE_HELLO, shk_hello_codec, &hello_),
              SHK_OK);
  }
  EXPECT_TRUE(PollUntil([&] { return joined_.size() == kRanks; }));
  for (shk_channel_t &channel : channels) {
    shk_channel_close(&channel);
  }
}

TEST_F(Control, RefusesARankThatIsTakenOrDoesNotExist) {
  Open();
  ASSERT_EQ(Dial(0, &connection_), SHK_OK);
  shk_control_connection_t second;
  EXPECT_EQ(Dial(0, &second), SHK_ERR_INVALID);
  EXPECT_NE(strstr(error_.text, "rank 0 has joined already"), nullptr) << error_.text;
  EXPECT_EQ(Dial(2, &second), SHK_ERR_INVALID);
  EXPECT_EQ(joined_.size(), 1U);
}

TEST_F(Control, StrangersGetNothingAndKeepNobodyOut) {
  Open();
  for (int i = 0; i < 600; i++) {
    Stranger();
    PollUntil([polls = 0]() mutable { return polls++ > 0; });
  }
  const int babbler = Stranger();
  const std::string babble = "GET / HTTP/1.1\r\n\r\n";
  ASSERT_GT(write(babbler, babble.data(), babble.size()), 0);
  EXPECT_EQ(Dial(0, &connection_), SHK_OK);
  char byte;
  EXPECT_LE(read(babbler, &byte, 1), 0);
  EXPECT_EQ(joined_.size(), 1U);
}

TEST_F(Control, ASilentRankIsLost) {
  Open(100 * SHK_MILLISECOND);
  ASSERT_EQ(Dial(0, &connection_), SHK_OK);
  ASSERT_TRUE(PollUntil([&] { return loss_ != SHK_OK; }));
  EXPECT_EQ(loss_, SHK_ERR_TIMEOUT);
}

TEST_F(Control, ARankThatHangsUpIsLost) {
  Open();
  ASSERT_EQ(Dial(0, &connection_), SHK_OK);
  shk_channel_close(&connection_.channel);
  ASSERT_TRUE(PollUntil([&] { return loss_ != SHK_OK; }));
  EXPECT_EQ(loss_, SHK_ERR_PEER);
}

TEST_F(Control, ARankWhoseCoordinatorFallsSilentEndsEvenIfItIsStuck) {
  Open();
  ASSERT_EQ(Dial(0, &connection_), SHK_OK);
  connection_.silence_ns = SHK_MILLISECOND;
  stuck_state = SHK_CLIENT_RUNNING;
  Start(SHK_MILLISECOND);
  ASSERT_TRUE(PollUntil([&] { return stuck_state != SHK_CLIENT_RUNNING; }));
  EXPECT_EQ(stuck_state, SHK_CLIENT_DISCONNECTED);
}

TEST_F(Control, ADismissalCountsThoughTheCoordinatorHasHungUp) {
  Open();
  ASSERT_EQ(Dial(0, &connection_), SHK_OK);
  bool together = true;
  shk_server_send(server_, 0, SHK_MESSAGE_SHUTDOWN, shk_flag_codec, &together);
  shk_server_drop(server_, 0);
  Start();
  ASSERT_TRUE(PollUntil([&] { return shk_client_state(client_) != SHK_CLIENT_RUNNING; }));
  EXPECT_EQ(shk_client_state(client_), SHK_CLIENT_SHUT_DOWN_TOGETHER);
}

TEST(Contact, ReadsAddresses) {
  shk_contact_t contact = {};
  ASSERT_EQ(shk_contact_set_address(&contact, "[fd00::1]:7373", nullptr), SHK_OK);
  EXPECT_STREQ(contact.hosts, "fd00::1");
  EXPECT_EQ(contact.port, 7373);
  for (const char *text : {"", "node", "node:", ":1", "node:0", "node:65536", "a,b:1", "::1"}) {
    EXPECT_EQ(shk_contact_set_address(&contact, text, nullptr), SHK_ERR_INVALID) << text;
  }
}

TEST(Contact, ReadsATokenAsEditorsSaveIt) {
  shk_token_t token;
  ASSERT_EQ(shk_token_read(" 0123456789/+=ABC\r\n", &token, nullptr), SHK_OK);
  EXPECT_STREQ(token.text, "0123456789/+=ABC");
  for (const char *text : {"", "\n", "short", "0123456789abcdef second"}) {
    EXPECT_EQ(shk_token_read(text, &token, nullptr), SHK_ERR_INVALID) << text;
  }
}

}  // namespace
