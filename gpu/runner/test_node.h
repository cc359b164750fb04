// Runs checks through the real runner, for tests.
#ifndef GPU_RUNNER_TEST_NODE_H
#define GPU_RUNNER_TEST_NODE_H

#include <gtest/gtest.h>

#include <string>

#include "core/base/clock.h"
#include "gpu/runner/runner.h"

constexpr uint32_t kAllChecks = (1U << SHK_DEVICE_CHECK_COUNT) - 1;

class NodeTest : public testing::Test {
 protected:
  ~NodeTest() override { shk_device_results_free(&results_); }

  shk_status_t List(shk_device_kind_t kind) {
    return shk_runner_list(&runner_, kind, 20 * SHK_SECOND, &list_, &error_);
  }

  shk_status_t Run(uint32_t checks) {
    shk_device_results_free(&results_);
    request_.checks = checks;
    return shk_runner_run(&runner_, &list_, &request_, &results_, &error_);
  }

  const shk_device_result_t &Result(uint32_t device, int check) const {
    return *shk_device_results_find(&results_, device, static_cast<shk_device_check_t>(check));
  }

  testing::AssertionResult Gave(uint32_t device, int check, shk_device_outcome_t outcome,
                                const char *words = "") const {
    const shk_device_result_t &result = Result(device, check);
    const bool matches = result.outcome == outcome && strstr(result.reason, words) != nullptr;
    return testing::AssertionResult(matches)
           << shk_device_check_name(result.check) << " on device " << device << ": outcome "
           << result.outcome << ": " << result.reason;
  }

  // Such as "fp64 fp32".
  std::string Metrics(uint32_t device, int check) const {
    const shk_device_result_t &result = Result(device, check);
    std::string metrics;
    for (uint32_t i = 0; i < result.figure_count; i++) {
      const shk_device_figure_t &figure = result.figures[i];
      EXPECT_GT(figure.value, 0) << figure.metric;
      EXPECT_GT(figure.checked, 0U) << figure.metric;
      if (figure.numa_node <= 0) {
        metrics += std::string(i == 0 ? "" : " ") + figure.metric;
      }
    }
    return metrics;
  }

  shk_runner_t runner_ = {.program = "gpu/runner/test_worker"};
  shk_device_request_t request_ = {.timeout_ns = 20 * SHK_SECOND, .seed = 7};
  shk_device_list_t list_ = {};
  shk_device_results_t results_ = {};
  shk_error_t error_ = {};
};

#endif
