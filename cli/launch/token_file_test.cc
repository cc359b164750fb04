#include "cli/launch/token_file.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace {

namespace fs = std::filesystem;

class HomeToken : public testing::Test {
 protected:
  void SetUp() override {
    home_ = testing::TempDir() + "/homeXXXXXX";
    ASSERT_NE(mkdtemp(home_.data()), nullptr);
    file_ = home_ + "/" SHK_HOME_TOKEN;
  }

  /* The token, or the error. */
  static std::string Read(const char *home) {
    shk_token_t token;
    shk_error_t error;
    return shk_token_file_of_home(home, &token, &error) == SHK_OK ? token.text : error.text;
  }

  static void ExpectRefusal(const char *home, const std::string &words) {
    const std::string text = Read(home);
    EXPECT_NE(text.find(words), std::string::npos) << text;
    EXPECT_NE(text.find("set SHAKEDOWN_TOKEN_FILE on every rank"), std::string::npos) << text;
  }

  std::string home_;
  fs::path file_;
};

TEST_F(HomeToken, RanksThatRaceAgreeOnOnePrivateFile) {
  const mode_t before = umask(0);
  std::vector<std::string> tokens(8);
  {
    std::vector<std::jthread> ranks;
    for (std::string &token : tokens) {
      ranks.emplace_back([&] { token = Read(home_.c_str()); });
    }
  }
  umask(before);
  std::string saved;
  std::ifstream(file_) >> saved;
  EXPECT_GE(saved.size(), 32U);
  EXPECT_EQ(tokens, std::vector<std::string>(8, saved));
  EXPECT_EQ(fs::status(file_).permissions(), fs::perms(0600));
  EXPECT_EQ(fs::status(file_.parent_path()).permissions(), fs::perms(0700));
  EXPECT_EQ(std::distance(fs::directory_iterator(file_.parent_path()), {}), 1);

  fs::remove(file_);
  EXPECT_NE(Read(home_.c_str()), saved);
}

TEST_F(HomeToken, RefusesAFileThatOthersMayKnow) {
  Read(home_.c_str());
  fs::permissions(file_, fs::perms(0640));
  ExpectRefusal(home_.c_str(), "is open to other users; remove it");
  fs::permissions(file_, fs::perms(0600));
  if (chown(file_.c_str(), geteuid() + 1, gid_t(-1)) == 0) {
    ExpectRefusal(home_.c_str(), "is not a file of your own");
  }
  fs::rename(file_, home_ + "/other");
  fs::create_symlink(home_ + "/other", file_);
  ExpectRefusal(home_.c_str(), "is a link");
}

TEST_F(HomeToken, RefusesWhatIsNoToken) {
  Read(home_.c_str());
  std::ofstream(file_) << "short\n";
  ExpectRefusal(home_.c_str(), file_.string() + ": a token is one word");
  fs::remove(file_);
  ASSERT_EQ(mkfifo(file_.c_str(), 0600), 0);
  ExpectRefusal(home_.c_str(), "is not a file of your own");
}

TEST_F(HomeToken, SaysWhatToDoWithoutAHome) {
  ExpectRefusal(nullptr, "HOME names no folder");
  ExpectRefusal("relative", "HOME names no folder");
  ExpectRefusal(("/" + std::string(5000, 'x')).c_str(), "HOME names no folder");
  ExpectRefusal((home_ + "/absent").c_str(), "cannot make");
}

}  // namespace
