// How many blocks and clusters of a function run at once.
#include "isa/targets/occupancy.h"

#include "tools/sim/driver/driver.h"

// By threads and shared memory alone.
static int blocks_per_multiprocessor(const Function *function, int threads, size_t dynamic_bytes) {
  if (threads > function_most_threads(function) ||
      dynamic_bytes > (size_t)function->attributes.dynamic_shared_limit)
    return 0;
  int shared = function->kernel->static_shared_bytes + (int)dynamic_bytes;
  return occupancy_of(driver.gpu, threads, 0, shared).blocks;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t dynamic_shared_bytes) {
  Context *context;
  CUresult status = function_enter_launch(&context, &function);
  if (status || !blocks || threads <= 0)
    return driver_leave(status ? status : CUDA_ERROR_INVALID_VALUE);
  *blocks = blocks_per_multiprocessor(function, threads, dynamic_shared_bytes);
  return driver_leave(CUDA_SUCCESS);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction function,
                                                              int threads,
                                                              size_t dynamic_shared_bytes,
                                                              unsigned flags) {
  (void)flags; // They are about caches.
  return cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads,
                                                     dynamic_shared_bytes);
}

// Of the block sizes that give an SM the most threads, the largest.
CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction function,
                                          CUoccupancyB2DSize shared_bytes_of, size_t shared_bytes,
                                          int thread_limit) {
  Context *context;
  CUresult status = function_enter_launch(&context, &function);
  if (status || !grid || !block || thread_limit < 0)
    return driver_leave(status ? status : CUDA_ERROR_INVALID_VALUE);
  int threads = function_most_threads(function), most_resident = 0;
  if (thread_limit && thread_limit < threads)
    threads = thread_limit;
  *grid = *block = 0;
  for (; threads; threads = (threads - 1) / WARP_SIZE * WARP_SIZE) {
    size_t bytes = shared_bytes_of ? shared_bytes_of(threads) : shared_bytes;
    int blocks = blocks_per_multiprocessor(function, threads, bytes);
    if (blocks * threads > most_resident) {
      most_resident = blocks * threads;
      *grid = blocks * driver_multiprocessors();
      *block = threads;
    }
  }
  return driver_leave(CUDA_SUCCESS);
}

// The grid does not matter, and Triton asks about a block that it will not launch.
CUresult cuOccupancyMaxActiveClusters(int *clusters, CUfunction function,
                                      const CUlaunchConfig *config) {
  Context *context;
  Launch launch;
  CUresult status = function_enter_launch(&context, &function);
  status = status ? status : function_configure(function, config, &launch);
  if (status)
    return driver_leave(status);
  double threads = volume(launch.block);
  if (!clusters || !threads || threads > driver.gpu->threads_per_block)
    return driver_leave(CUDA_ERROR_INVALID_VALUE);
  if (!launch.has_explicit_cluster)
    return driver_leave(driver_refuse(CUDA_ERROR_INVALID_CLUSTER_SIZE,
                                      "neither kernel '%s' nor the launch has a cluster size",
                                      function->kernel->function->name));
  int blocks = blocks_per_multiprocessor(function, (int)threads, launch.dynamic_shared_bytes);
  *clusters = occupancy_of_clusters(driver.gpu, launch.multiprocessors, blocks,
                                    (int)volume(launch.cluster));
  return driver_leave(CUDA_SUCCESS);
}
