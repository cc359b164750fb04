#include "transport/checks/coll/buffers.h"

#include <string.h>

enum {
  PAGE = 4096,
  CHUNK_BYTES = 32 << 20, /* between two calls of keep_going() */
  WIPED = 0xFF,           /* a NaN in every floating type */
};

static size_t whole_pages(size_t size) {
  return (size + PAGE - 1) / PAGE * PAGE;
}

static size_t bytes_on_rank(const shk_call_t *call, shk_coll_shape_t shape, uint32_t rank,
                            uint32_t ranks) {
  if (shape.root_only && rank != call->root) {
    return 0;
  }
  return shk_call_blocks(call, shape, ranks) * shk_call_block_bytes(call);
}

shk_coll_layout_t shk_coll_layout(const shk_call_t *call, uint32_t rank, uint32_t ranks) {
  const shk_collective_info_t *info = shk_collective_info(call->collective);
  const size_t input = bytes_on_rank(call, info->input, rank, ranks);
  const size_t output = bytes_on_rank(call, info->output, rank, ranks);
  shk_coll_layout_t layout = {.input_size = input, .output_size = output};
  if (!call->in_place) {
    layout.output_offset = whole_pages(input);
  } else if (input < output && info->output.blocks == SHK_BLOCKS_PER_RANK) {
    layout.input_offset = rank * input;
  } else if (output < input && info->input.blocks == SHK_BLOCKS_PER_RANK) {
    layout.output_offset = rank * output;
  }
  const size_t end = SHK_MAX(layout.input_offset + input, layout.output_offset + output);
  layout.size = whole_pages(SHK_MAX(end, 1));
  return layout;
}

shk_region_t shk_coll_input(const shk_coll_buffers_t *buffers, uint32_t set) {
  return shk_region_at(buffers->memory,
                       (set * buffers->layout.size) + buffers->layout.input_offset);
}

shk_region_t shk_coll_output(const shk_coll_buffers_t *buffers, uint32_t set) {
  return shk_region_at(buffers->memory,
                       (set * buffers->layout.size) + buffers->layout.output_offset);
}

shk_status_t shk_coll_keep_going(const shk_communicator_t *communicator, shk_error_t *error) {
  const shk_wait_policy_t *wait_policy = &communicator->wait_policy;
  if (wait_policy->keep_going != NULL && !wait_policy->keep_going(wait_policy->context, true)) {
    return SHK_FAIL(error, SHK_ERR_CANCELLED, "told to stop");
  }
  return SHK_OK;
}

static shk_pattern_t pattern_of(const shk_coll_buffers_t *buffers, uint32_t iteration) {
  const shk_call_t *call = &buffers->request->call;
  return (shk_pattern_t){.type = call->type,
                         .reduced = shk_collective_info(call->collective)->reduces,
                         .op = call->op,
                         .ranks = buffers->communicator->ranks,
                         .seed = buffers->request->seed,
                         .iteration = iteration};
}

static bool sends_input(const shk_coll_buffers_t *buffers) {
  const shk_call_t *call = &buffers->request->call;
  return call->collective == SHK_SEND_RECV ? call->routes.send_count > 0
                                           : buffers->layout.input_size > 0;
}

/* Flips every bit, since in a reduction such as max only some of a rank's elements reach the
 * result. */
static void corrupt(uint8_t *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) {
    bytes[i] = (uint8_t)~bytes[i];
  }
}

/* To or from the GPU, if the memory is on one. */
static shk_status_t move(const shk_coll_buffers_t *buffers, __typeof__(shk_buffer_upload) *copy,
                         shk_region_t region, size_t size, shk_error_t *error) {
  for (size_t done = 0; done < size; done += CHUNK_BYTES) {
    SHK_TRY(copy(region.buffer, shk_region_offset(region) + done, SHK_MIN(size - done, CHUNK_BYTES),
                 error));
    SHK_TRY(shk_coll_keep_going(buffers->communicator, error));
  }
  return SHK_OK;
}

shk_status_t shk_coll_prepare(const shk_coll_buffers_t *buffers, uint32_t set, uint32_t iteration,
                              shk_error_t *error) {
  const shk_coll_layout_t *layout = &buffers->layout;
  uint8_t *output = shk_coll_output(buffers, set).data;
  for (size_t done = 0; done < layout->output_size; done += CHUNK_BYTES) {
    memset(output + done, WIPED, SHK_MIN(layout->output_size - done, CHUNK_BYTES));
    SHK_TRY(shk_coll_keep_going(buffers->communicator, error));
  }
  SHK_TRY(
      move(buffers, shk_buffer_upload, shk_coll_output(buffers, set), layout->output_size, error));
  const shk_pattern_t pattern = pattern_of(buffers, iteration);
  const size_t element = shk_type_size(pattern.type);
  uint8_t *input = shk_coll_input(buffers, set).data;
  for (size_t done = 0; done < layout->input_size; done += CHUNK_BYTES) {
    const size_t size = SHK_MIN(layout->input_size - done, CHUNK_BYTES);
    shk_pattern_fill(&pattern, buffers->communicator->rank, done / element, size / element,
                     input + done);
    if (buffers->request->drill_corrupt && sends_input(buffers)) {
      corrupt(input + done, size);
    }
    SHK_TRY(shk_coll_keep_going(buffers->communicator, error));
  }
  return move(buffers, shk_buffer_upload, shk_coll_input(buffers, set), layout->input_size, error);
}

static void record(shk_coll_result_t *result, const shk_pattern_t *pattern, uint32_t sender,
                   shk_mismatch_t found) {
  if (result->wrong.count > 0) {
    result->wrong.count += found.count;
  } else if (found.count > 0) {
    result->wrong = found;
    result->wrong_iteration = (uint32_t)pattern->iteration;
    result->wrong_sender = pattern->reduced ? SHK_NO_RANK : sender;
  }
}

/* Where inputs have a block for each rank, the output is computed from the blocks meant for this
 * rank. */
static shk_status_t verify_block(const shk_coll_buffers_t *buffers, const shk_pattern_t *pattern,
                                 const uint8_t *output, uint32_t block, shk_coll_result_t *result,
                                 shk_error_t *error) {
  const shk_call_t *call = &buffers->request->call;
  const bool own_block = shk_collective_info(call->collective)->input.blocks == SHK_BLOCKS_PER_RANK;
  const uint32_t rank = buffers->communicator->rank;
  const uint64_t first = own_block ? rank * call->count : 0;
  const uint32_t sender =
      pattern->reduced ? SHK_PATTERN_RESULT : shk_call_sender(call, rank, pattern->ranks, block);
  const size_t element = shk_type_size(call->type);
  const size_t stretch = CHUNK_BYTES / element;
  for (uint64_t done = 0; done < call->count; done += stretch) {
    const uint64_t offset = (block * call->count) + done;
    shk_mismatch_t found =
        shk_pattern_verify(pattern, sender, first + done, SHK_MIN(call->count - done, stretch),
                           output + (offset * element));
    found.offset += offset;
    record(result, pattern, sender, found);
    SHK_TRY(shk_coll_keep_going(buffers->communicator, error));
  }
  return SHK_OK;
}

shk_status_t shk_coll_verify(const shk_coll_buffers_t *buffers, uint32_t set, uint32_t iteration,
                             shk_coll_result_t *result, shk_error_t *error) {
  const shk_pattern_t pattern = pattern_of(buffers, iteration);
  const size_t size = buffers->layout.output_size;
  const size_t block_bytes = shk_call_block_bytes(&buffers->request->call);
  uint8_t *output = shk_coll_output(buffers, set).data;
  SHK_TRY(move(buffers, shk_buffer_download, shk_coll_output(buffers, set), size, error));
  if (buffers->request->drill_corrupt && !sends_input(buffers)) {
    corrupt(output, size);
  }
  const uint64_t wrong_before = result->wrong.count;
  shk_status_t status = SHK_OK;
  for (uint32_t block = 0; status == SHK_OK && block * block_bytes < size; block++) {
    status = verify_block(buffers, &pattern, output, block, result, error);
  }
  result->checked_bytes += status == SHK_OK ? size : 0;
  result->failed_checks += result->wrong.count > wrong_before ? 1 : 0;
  return status;
}
