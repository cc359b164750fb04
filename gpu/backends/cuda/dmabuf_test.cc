#include <gtest/gtest.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "gpu/device.h"
#include "gpu/mock/dma.h"

namespace {

// GPU 1 of the double has no dma-buf support: see BUILD.
class Dmabuf : public testing::Test {
 protected:
  void TearDown() override { shk_device_close(device_); }

  shk_status_t Export(uint32_t gpu, shk_device_memory_t kind, size_t bytes) {
    shk_device_list_t list;
    shk_device_close(device_);
    EXPECT_EQ(shk_device_list(SHK_DEVICE_CUDA, &list, &error_), SHK_OK) << error_.text;
    EXPECT_EQ(shk_device_open(&list.devices[gpu], SHK_SECOND, &device_, &error_), SHK_OK);
    EXPECT_EQ(shk_device_allocate(device_, kind, bytes, &memory_, &error_), SHK_OK);
    return shk_device_export_dmabuf(device_, memory_, bytes, &dmabuf_, &error_);
  }

  shk_device_t *device_ = nullptr;
  void *memory_ = nullptr;
  shk_dmabuf_t dmabuf_ = {};
  shk_error_t error_ = {};
};

TEST_F(Dmabuf, CoversAnAllocationOfAnySize) {
  for (size_t bytes : {0, 1, 3584, 3585, 4096, 70001, 1 << 20, (1 << 20) + 1}) {
    ASSERT_EQ(Export(0, SHK_MEMORY_DEVICE, bytes), SHK_OK) << bytes << ": " << error_.text;
    shk_double_dmabuf_t range;
    ASSERT_EQ(pread(dmabuf_.fd, &range, sizeof(range), 0), static_cast<ssize_t>(sizeof(range)));
    EXPECT_EQ(range.start + dmabuf_.offset, memory_);
    EXPECT_GE(range.bytes, dmabuf_.offset + bytes);
    close(dmabuf_.fd);
  }
}

TEST_F(Dmabuf, IsUnavailableWhereTheDriverRefuses) {
  EXPECT_EQ(Export(1, SHK_MEMORY_DEVICE, 4096), SHK_ERR_UNAVAILABLE);
  EXPECT_STREQ(error_.text, "this GPU or its driver has no dma-buf support");
  EXPECT_EQ(Export(0, SHK_MEMORY_PINNED, 4096), SHK_ERR_UNAVAILABLE);
  EXPECT_EQ(dmabuf_.fd, -1);
}

}  // namespace
