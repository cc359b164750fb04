/* Stream capture and graphs, by the rules in cuda.h. A call that breaks them spoils the capture.
 * Events, copies of pageable memory and launches of graphs within a capture are refused too. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"
#include "gpu/mock/cuda/machine.h"

struct CUgraph_st {
  CUgraph next;
  CUcontext context;
  CUstream capturing; /* NULL once the capture has ended */
  pthread_t thread;
  CUstreamCaptureMode mode;
  bool is_spoilt;
  bool is_destroyed;
  uint32_t instances;
  uint64_t awaited; /* the number of the last work of its last launch */
  shk_double_queued_t *nodes;
  size_t count;
  size_t capacity;
};

struct CUgraphExec_st {
  CUgraph graph;
};

static CUgraph graphs;

static CUgraph capture_of(CUstream stream) {
  CUgraph graph = graphs;
  while (graph != NULL && (stream == NULL || graph->capturing != stream)) {
    graph = graph->next;
  }
  return graph;
}

static bool is_held(CUgraph graph) {
  return !graph->is_destroyed || graph->instances > 0;
}

bool shk_double_is_capturing(CUstream stream) {
  return capture_of(stream) != NULL;
}

bool shk_double_has_graphs(CUcontext context) {
  for (CUgraph graph = graphs; graph != NULL; graph = graph->next) {
    if (graph->context == context && is_held(graph)) {
      return true;
    }
  }
  return false;
}

static CUresult spoil(CUgraph graph) {
  graph->is_spoilt = true;
  return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult shk_double_refuse_in_capture(void) {
  for (CUgraph graph = graphs; graph != NULL; graph = graph->next) {
    if (graph->capturing != NULL && graph->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        (graph->mode == CU_STREAM_CAPTURE_MODE_GLOBAL ||
         pthread_equal(graph->thread, pthread_self()) != 0)) {
      return spoil(graph);
    }
  }
  return CUDA_SUCCESS;
}

CUresult shk_double_refuse_on_stream(CUstream stream) {
  CUgraph graph = capture_of(stream);
  return graph == NULL ? CUDA_SUCCESS : spoil(graph);
}

CUresult shk_double_capture(CUstream stream, const shk_double_work_t *work) {
  CUgraph graph = capture_of(stream);
  if (graph == NULL || graph->is_spoilt) {
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  }
  shk_double_queued_t *nodes =
      shk_array_reserve(graph->nodes, &graph->capacity, graph->count + 1, sizeof(*nodes));
  if (nodes == NULL) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  graph->nodes = nodes;
  nodes[graph->count].work = *work;
  memcpy(nodes[graph->count++].arguments, work->arguments, work->argument_bytes);
  return CUDA_SUCCESS;
}

void shk_double_sweep_graphs(void) {
  for (CUgraph *link = &graphs; *link != NULL;) {
    CUgraph graph = *link;
    if (is_held(graph) || graph->awaited > shk_double_done()) {
      link = &graph->next;
      continue;
    }
    *link = graph->next;
    for (size_t i = 0; i < graph->count; i++) {
      if (graph->nodes[i].work.release != NULL) {
        graph->nodes[i].work.release(graph->nodes[i].arguments);
      }
    }
    free(graph->nodes);
    free(graph);
  }
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
  CUcontext context = NULL;
  SHK_DOUBLE_TRY(shk_double_context(&context));
  SHK_DOUBLE_NEED(mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
  if (hStream == NULL || shk_double_is_capturing(hStream)) {
    return hStream == NULL ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_ERROR_ILLEGAL_STATE;
  }
  CUgraph graph = malloc(sizeof(*graph));
  if (graph == NULL) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  *graph = (struct CUgraph_st){.next = graphs,
                               .context = context,
                               .capturing = hStream,
                               .thread = pthread_self(),
                               .mode = mode};
  graphs = graph;
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
  CUgraph graph = capture_of(hStream);
  *phGraph = NULL;
  if (graph == NULL) {
    return CUDA_ERROR_ILLEGAL_STATE;
  }
  if (graph->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
      pthread_equal(graph->thread, pthread_self()) == 0) {
    return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
  }
  graph->capturing = NULL;
  if (graph->is_spoilt) {
    (void)cuGraphDestroy(graph);
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  }
  *phGraph = graph;
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags) {
  SHK_DOUBLE_NEED(hGraph != NULL && !hGraph->is_destroyed && flags == 0);
  *phGraphExec = malloc(sizeof(**phGraphExec));
  if (*phGraphExec == NULL) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  (*phGraphExec)->graph = hGraph;
  hGraph->instances++;
  return CUDA_SUCCESS;
}

static void do_nothing(const void *arguments) {
  (void)arguments;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  SHK_DOUBLE_NEED(hGraphExec != NULL);
  SHK_DOUBLE_TRY(shk_double_refuse_on_stream(hStream));
  CUgraph graph = hGraphExec->graph;
  for (size_t i = 0; i < graph->count; i++) {
    shk_double_work_t work = graph->nodes[i].work;
    work.arguments = graph->nodes[i].arguments;
    work.run = shk_double_has(graph->context, SHK_DOUBLE_IDLE_GRAPH) ? do_nothing : work.run;
    SHK_DOUBLE_TRY(shk_double_enqueue(hStream, &work));
    graph->awaited = shk_double_queued();
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
  SHK_DOUBLE_NEED(hGraphExec != NULL);
  hGraphExec->graph->instances--;
  free(hGraphExec);
  shk_double_sweep_graphs();
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph) {
  SHK_DOUBLE_NEED(hGraph != NULL && !hGraph->is_destroyed && hGraph->capturing == NULL);
  hGraph->is_destroyed = true;
  shk_double_sweep_graphs();
  return CUDA_SUCCESS;
}
