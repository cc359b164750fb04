// A folder that stands in for a machine's proc and sys.
#ifndef GPU_NODE_TEST_TREE_H
#define GPU_NODE_TEST_TREE_H

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

class TestTree {
 public:
  TestTree() : root_(testing::TempDir() + "treeXXXXXX") { EXPECT_TRUE(mkdtemp(root_.data())); }
  TestTree(const TestTree &) = delete;
  ~TestTree() { std::filesystem::remove_all(root_); }

  const char *root() const { return root_.c_str(); }

  void Write(const std::string &path, const std::string &text) const {
    std::ofstream(Prepare(path)) << text << "\n";
  }

  void Link(const std::string &path, const std::string &target) const {
    std::filesystem::create_symlink(root_ + "/" + target, Prepare(path));
  }

  void Remove(const std::string &path) const { std::filesystem::remove_all(root_ + "/" + path); }

 private:
  std::filesystem::path Prepare(const std::string &path) const {
    const std::filesystem::path whole = root_ + "/" + path;
    std::filesystem::create_directories(whole.parent_path());
    return whole;
  }

  std::string root_;
};

#endif
