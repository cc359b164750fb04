#include "core/base/library.h"

#include <gtest/gtest.h>

#include <csignal>
#include <string>

namespace {

struct Calls {
  int (*shk_fixture_answer)();
  int (*absent)();
};

TEST(Library, FallsBackToTheBundleAndKeepsSignalHandlers) {
  const char *const names[] = {"libshk_absent.so.1", "liblibrary_fixture.so", nullptr};
  shk_library_t library;
  shk_error_t error;
  std::signal(SIGTERM, SIG_DFL);
  ASSERT_EQ(shk_library_open(names, &library, &error), SHK_OK) << error.text;
  EXPECT_TRUE(std::string(library.path).ends_with("/liblibrary_fixture.so"));
  EXPECT_EQ(std::signal(SIGTERM, SIG_DFL), SIG_DFL);

  const shk_symbol_t symbols[] = {SHK_SYMBOL(Calls, shk_fixture_answer),
                                  SHK_OPTIONAL_SYMBOL(Calls, absent), SHK_SYMBOL(Calls, absent)};
  Calls calls;
  ASSERT_EQ(shk_library_bind(&library, symbols, 2, &calls, &error), SHK_OK) << error.text;
  EXPECT_EQ(calls.shk_fixture_answer(), 42);
  EXPECT_EQ(calls.absent, nullptr);
  EXPECT_EQ(shk_library_bind(&library, symbols, 3, &calls, &error), SHK_ERR_UNAVAILABLE);
  EXPECT_NE(std::string(error.text).find("has no absent"), std::string::npos);
}

TEST(Library, PrefersTheSitesCopyAndChecksSymbolVersions) {
  const char *const names[] = {"liblibrary_fixture.so", "libm.so.6", nullptr};
  shk_library_t library;
  ASSERT_EQ(shk_library_open(names, &library, nullptr), SHK_OK);
  EXPECT_TRUE(std::string(library.path).ends_with("/libm.so.6"));
  void *cosine = nullptr;
  const shk_symbol_t present = {"cos", "GLIBC_2.2.5", 0, false};
  const shk_symbol_t missing = {"cos", "GLIBC_1.0", 0, false};
  EXPECT_EQ(shk_library_bind(&library, &present, 1, &cosine, nullptr), SHK_OK);
  EXPECT_EQ(shk_library_bind(&library, &missing, 1, &cosine, nullptr), SHK_ERR_UNAVAILABLE);
}

TEST(Library, NamesWhatIsMissing) {
  const char *const names[] = {"libshk_absent.so.1", nullptr};
  shk_library_t library;
  shk_error_t error;
  EXPECT_EQ(shk_library_open(names, &library, &error), SHK_ERR_UNAVAILABLE);
  EXPECT_NE(std::string(error.text).find(names[0]), std::string::npos);
  EXPECT_EQ(shk_library_open_bundled("libm.so.6", &library, &error), SHK_ERR_UNAVAILABLE);
}

}  // namespace
