#include "core/report/run_folder.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

// Stands in for a file system without locks, such as Lustre mounted with noflock.
int fcntl(int /*descriptor*/, int /*command*/, ...) {
  errno = ENOSYS;
  return -1;
}

namespace {

void Save(shk_run_folder_t *folder, const char *text) {
  shk_run_folder_follow(folder);
  std::ofstream(shk_path_in(folder->path, SHK_RESULT_FILE).text) << text;
}

std::string ResultIn(const char *folder) {
  std::string text;
  std::ifstream(shk_path_in(folder, SHK_RESULT_FILE).text) >> text;
  return text;
}

bool IsUnfinished(const char *folder) {
  return std::filesystem::exists(shk_path_in(folder, SHK_UNFINISHED_FILE).text);
}

// Without locks, a run that was killed looks like one that has nothing to save just now.
TEST(RunFolder, WithoutLocksTheTopIsTakenFromASilentRunWhichLosesNothing) {
  const std::string top = testing::TempDir() + "out";
  std::filesystem::create_directory(top);
  std::ofstream(top + "/result.json") << "old";
  shk_run_folder_t silent, next;
  ASSERT_EQ(shk_run_folder_open(top.c_str(), false, &silent, nullptr), SHK_OK);
  const std::string oldest = silent.earlier;
  Save(&silent, "partial");
  ASSERT_EQ(shk_run_folder_open(top.c_str(), false, &next, nullptr), SHK_OK);
  Save(&next, "next");
  ASSERT_EQ(shk_run_folder_move_up(&next, nullptr), SHK_OK);
  shk_run_folder_close(&next, true);
  EXPECT_EQ(ResultIn(top.c_str()), "next");
  EXPECT_FALSE(IsUnfinished(top.c_str()));
  EXPECT_EQ(ResultIn(next.earlier), "partial");
  EXPECT_TRUE(IsUnfinished(next.earlier));

  Save(&silent, "whole");
  EXPECT_EQ(ResultIn(top.c_str()), "next");
  ASSERT_EQ(shk_run_folder_move_up(&silent, nullptr), SHK_OK);
  shk_run_folder_close(&silent, true);
  EXPECT_EQ(ResultIn(top.c_str()), "whole");
  EXPECT_EQ(ResultIn(silent.earlier), "next");
  EXPECT_EQ(ResultIn(oldest.c_str()), "old");
}

}  // namespace
