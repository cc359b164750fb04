#include "core/base/descriptor_table.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <thread>

namespace {

bool IsOpen(int descriptor) {
  return fcntl(descriptor, F_GETFD) >= 0;
}

TEST(DescriptorTable, AThreadKeepsWhatItNamesAndTakesNothingFromTheOthers) {
  int files[5];
  for (int &file : files) {
    file = open("/dev/null", O_RDONLY);
  }
  std::thread([&] {
    const int kept[] = {files[3], files[1], files[2]};
    const bool apart = shk_thread_keep_descriptors(kept, 3);
    for (int file : {STDERR_FILENO, files[1], files[2], files[3]}) {
      EXPECT_TRUE(IsOpen(file));
    }
    EXPECT_EQ(IsOpen(files[0]), !apart);
    EXPECT_EQ(IsOpen(files[4]), !apart);
  }).join();
  for (int file : files) {
    EXPECT_EQ(close(file), 0);
  }
}

}  // namespace
