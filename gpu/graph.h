/* The life of a graph: work that is captured once, and launched many times. */
#ifndef GPU_GRAPH_H
#define GPU_GRAPH_H

typedef enum {
  SHK_GRAPH_BEGIN,  /* work that is queued from now on is captured, and not done */
  SHK_GRAPH_END,    /* of the capture */
  SHK_GRAPH_LAUNCH, /* queues the captured work */
  SHK_GRAPH_DROP,   /* at any stage; launches that are queued still run */
} shk_graph_action_t;

#endif
