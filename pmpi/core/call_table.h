/* Every MPI function that Weft times. The wrappers and their descriptions both come from here.
 *
 * A row is X(name, arity, kind, shape, comm, count, type, out). `kind` and `shape` are explained in
 * calls.h. The last four are positions of arguments, from 0, or NO: `count` and `type` describe the
 * payload, and `out` is a receive's status, a poll's flag, or a new communicator or request.
 */
#ifndef WEFT_PMPI_CORE_CALL_TABLE_H
#define WEFT_PMPI_CORE_CALL_TABLE_H

/* clang-format off */

#define NO (-1)

#define PLAIN(X, name, arity, kind) X(name, arity, kind, NONE, NO, NO, NO, NO)
#define POLLS(X, name, arity, flag) X(name, arity, POLL, NONE, NO, NO, NO, flag)
#define MAKES(X, name, arity, comm, made) X(name, arity, SETUP, NONE, comm, NO, NO, made)

/* A function and its large-count form. */
#define BOTH(X, name, ...) X(name, __VA_ARGS__) X(name##_c, __VA_ARGS__)
#define FILE_IO(X, name, arity) BOTH(X, name, arity, OTHER, NONE, NO, NO, NO, NO)

/* An operation in its blocking, non-blocking and persistent forms, which take n, n1 and n2
 * arguments. */
#define SENDS(X, name, immediate)                                                                  \
    BOTH(X, name, 6, SEND, MESSAGE, NO, 1, 2, NO)                                                  \
    BOTH(X, immediate, 7, POST, MESSAGE, NO, 1, 2, NO)                                             \
    BOTH(X, name##_init, 7, PERSIST, MESSAGE, NO, 1, 2, 6)
#define JOINS(X, name, immediate, n, n1, n2, kind, shape, count, type)                             \
    BOTH(X, name, n, kind, shape, (n) - 1, count, type, NO)                                        \
    BOTH(X, immediate, n1, POST, shape, (n) - 1, count, type, NO)                                  \
    BOTH(X, name##_init, n2, PERSIST, shape, (n) - 1, count, type, (n2) - 1)

#define EACH_COLLECTIVE(X)                                                                         \
    X(Barrier, 1, BARRIER, NONE, 0, NO, NO, NO)                                                    \
    PLAIN(X, Ibarrier, 2, POST)                                                                    \
    X(Barrier_init, 3, PERSIST, NONE, NO, NO, NO, 2)                                               \
    JOINS(X, Allreduce, Iallreduce, 6, 7, 8, BARRIER, BLOCK, 2, 3)                                 \
    JOINS(X, Allgather, Iallgather, 7, 8, 9, BARRIER, BLOCKS, 4, 5)                                \
    JOINS(X, Alltoall, Ialltoall, 7, 8, 9, BARRIER, BLOCKS, 4, 5)                                  \
    JOINS(X, Reduce_scatter_block, Ireduce_scatter_block, 6, 7, 8, BARRIER, BLOCKS, 2, 3)          \
    JOINS(X, Allgatherv, Iallgatherv, 8, 9, 10, COLLECTIVE, VECTOR, 4, 6)                          \
    JOINS(X, Alltoallv, Ialltoallv, 9, 10, 11, COLLECTIVE, VECTOR, 5, 7)                           \
    JOINS(X, Alltoallw, Ialltoallw, 9, 10, 11, COLLECTIVE, TYPED_VECTOR, 5, 7)                     \
    JOINS(X, Reduce_scatter, Ireduce_scatter, 6, 7, 8, COLLECTIVE, VECTOR, 2, 3)                   \
    JOINS(X, Bcast, Ibcast, 5, 6, 7, COLLECTIVE, BLOCK, 1, 2)                                      \
    JOINS(X, Reduce, Ireduce, 7, 8, 9, COLLECTIVE, BLOCK, 2, 3)                                    \
    JOINS(X, Scan, Iscan, 6, 7, 8, COLLECTIVE, BLOCK, 2, 3)                                        \
    JOINS(X, Exscan, Iexscan, 6, 7, 8, COLLECTIVE, BLOCK, 2, 3)                                    \
    JOINS(X, Gather, Igather, 8, 9, 10, COLLECTIVE, ROOT_BLOCKS, 4, 5)                             \
    JOINS(X, Gatherv, Igatherv, 9, 10, 11, COLLECTIVE, ROOT_VECTOR, 4, 6)                          \
    JOINS(X, Scatter, Iscatter, 8, 9, 10, COLLECTIVE, ROOT_BLOCKS, 1, 2)                           \
    JOINS(X, Scatterv, Iscatterv, 9, 10, 11, COLLECTIVE, ROOT_VECTOR, 1, 3)                        \
    JOINS(X, Neighbor_allgather, Ineighbor_allgather, 7, 8, 9, NEIGHBOURS, NEAR_BLOCKS, 4, 5)      \
    JOINS(X, Neighbor_alltoall, Ineighbor_alltoall, 7, 8, 9, NEIGHBOURS, NEAR_BLOCKS, 4, 5)        \
    JOINS(X, Neighbor_allgatherv, Ineighbor_allgatherv, 8, 9, 10, NEIGHBOURS, NEAR_VECTOR, 4, 6)   \
    JOINS(X, Neighbor_alltoallv, Ineighbor_alltoallv, 9, 10, 11, NEIGHBOURS, NEAR_VECTOR, 5, 7)    \
    JOINS(X, Neighbor_alltoallw, Ineighbor_alltoallw, 9, 10, 11, NEIGHBOURS, NEAR_TYPED_VECTOR,    \
          5, 7)

#define EACH_MESSAGE(X)                                                                            \
    SENDS(X, Send, Isend)                                                                          \
    SENDS(X, Ssend, Issend)                                                                        \
    SENDS(X, Rsend, Irsend)                                                                        \
    SENDS(X, Bsend, Ibsend)                                                                        \
    BOTH(X, Recv, 7, RECEIVE, MESSAGE, NO, 1, 2, 6)                                                \
    BOTH(X, Irecv, 7, POST, MESSAGE, NO, 1, 2, NO)                                                 \
    BOTH(X, Recv_init, 7, PERSIST, MESSAGE, NO, 1, 2, 6)                                           \
    BOTH(X, Mrecv, 5, RECEIVE, MATCHED, NO, 1, 2, 4)                                               \
    BOTH(X, Imrecv, 5, POST, MATCHED, NO, 1, 2, NO)                                                \
    BOTH(X, Sendrecv, 12, RECEIVE, EXCHANGE, NO, 6, 7, 11)                                         \
    BOTH(X, Isendrecv, 12, POST, EXCHANGE, NO, 6, 7, NO)                                           \
    BOTH(X, Sendrecv_replace, 9, RECEIVE, EXCHANGE, NO, 1, 2, 8)                                   \
    BOTH(X, Isendrecv_replace, 9, POST, EXCHANGE, NO, 1, 2, NO)                                    \
    BOTH(X, Psend_init, 9, PERSIST, PARTITIONS, NO, 2, 3, 8)                                       \
    BOTH(X, Precv_init, 9, PERSIST, PARTITIONS, NO, 2, 3, 8)                                       \
    X(Start, 1, POST, REQUESTS, NO, NO, NO, 0)                                                     \
    X(Startall, 2, POST, REQUESTS, NO, 0, NO, 1)                                                   \
    PLAIN(X, Probe, 4, PROBE)                                                                      \
    PLAIN(X, Mprobe, 5, PROBE)                                                                     \
    X(Iprobe, 5, PEEK, NONE, NO, NO, NO, 3)                                                        \
    X(Improbe, 6, PEEK, NONE, NO, NO, NO, 3)

#define EACH_COMPLETION(X)                                                                         \
    PLAIN(X, Wait, 2, COMPLETE)                                                                    \
    PLAIN(X, Waitall, 3, COMPLETE)                                                                 \
    PLAIN(X, Waitany, 4, COMPLETE)                                                                 \
    PLAIN(X, Waitsome, 5, COMPLETE)                                                                \
    POLLS(X, Test, 3, 1)                                                                           \
    POLLS(X, Testall, 4, 2)                                                                        \
    POLLS(X, Testany, 5, 3)                                                                        \
    POLLS(X, Testsome, 5, 2)                                                                       \
    POLLS(X, Parrived, 3, 2)                                                                       \
    POLLS(X, Request_get_status, 3, 1)                                                             \
    POLLS(X, Request_get_status_all, 4, 2)                                                         \
    POLLS(X, Request_get_status_any, 5, 3)                                                         \
    POLLS(X, Request_get_status_some, 5, 2)                                                        \
    BOTH(X, Buffer_detach, 2, COMPLETE, NONE, NO, NO, NO, NO)                                      \
    BOTH(X, Comm_detach_buffer, 3, COMPLETE, NONE, NO, NO, NO, NO)                                 \
    BOTH(X, Session_detach_buffer, 3, COMPLETE, NONE, NO, NO, NO, NO)                              \
    PLAIN(X, Buffer_flush, 0, COMPLETE)                                                            \
    PLAIN(X, Comm_flush_buffer, 1, COMPLETE)                                                       \
    PLAIN(X, Session_flush_buffer, 1, COMPLETE)

#define EACH_ONE_SIDED(X)                                                                          \
    BOTH(X, Put, 8, POST, MESSAGE, NO, 1, 2, NO)                                                   \
    BOTH(X, Get, 8, POST, MESSAGE, NO, 1, 2, NO)                                                   \
    BOTH(X, Accumulate, 9, POST, MESSAGE, NO, 1, 2, NO)                                            \
    BOTH(X, Get_accumulate, 12, POST, MESSAGE, NO, 4, 5, NO)                                       \
    BOTH(X, Rput, 9, POST, MESSAGE, NO, 1, 2, NO)                                                  \
    BOTH(X, Rget, 9, POST, MESSAGE, NO, 1, 2, NO)                                                  \
    BOTH(X, Raccumulate, 10, POST, MESSAGE, NO, 1, 2, NO)                                          \
    BOTH(X, Rget_accumulate, 13, POST, MESSAGE, NO, 4, 5, NO)                                      \
    PLAIN(X, Fetch_and_op, 7, POST)                                                                \
    PLAIN(X, Compare_and_swap, 7, POST)                                                            \
    PLAIN(X, Win_post, 3, POST)                                                                    \
    PLAIN(X, Win_fence, 2, COMPLETE)                                                               \
    PLAIN(X, Win_start, 3, COMPLETE)                                                               \
    PLAIN(X, Win_complete, 1, COMPLETE)                                                            \
    PLAIN(X, Win_wait, 1, COMPLETE)                                                                \
    POLLS(X, Win_test, 2, 1)                                                                       \
    PLAIN(X, Win_lock, 4, COMPLETE)                                                                \
    PLAIN(X, Win_lock_all, 2, COMPLETE)                                                            \
    PLAIN(X, Win_unlock, 2, COMPLETE)                                                              \
    PLAIN(X, Win_unlock_all, 1, COMPLETE)                                                          \
    PLAIN(X, Win_flush, 2, COMPLETE)                                                               \
    PLAIN(X, Win_flush_all, 1, COMPLETE)                                                           \
    PLAIN(X, Win_flush_local, 2, COMPLETE)                                                         \
    PLAIN(X, Win_flush_local_all, 1, COMPLETE)                                                     \
    PLAIN(X, Win_sync, 1, OTHER)                                                                   \
    PLAIN(X, Win_free, 1, OTHER)                                                                   \
    BOTH(X, Win_create, 6, SETUP, NONE, 4, NO, NO, NO)                                             \
    BOTH(X, Win_allocate, 6, SETUP, NONE, 3, NO, NO, NO)                                           \
    BOTH(X, Win_allocate_shared, 6, SETUP, NONE, 3, NO, NO, NO)                                    \
    MAKES(X, Win_create_dynamic, 3, 1, NO)

#define EACH_FILE_CALL(X)                                                                          \
    MAKES(X, File_open, 5, 0, NO)                                                                  \
    PLAIN(X, File_close, 1, OTHER)                                                                 \
    PLAIN(X, File_sync, 1, OTHER)                                                                  \
    PLAIN(X, File_set_size, 2, OTHER)                                                              \
    PLAIN(X, File_set_info, 2, OTHER)                                                              \
    PLAIN(X, File_set_view, 6, OTHER)                                                              \
    PLAIN(X, File_set_atomicity, 2, OTHER)                                                         \
    PLAIN(X, File_preallocate, 2, OTHER)                                                           \
    PLAIN(X, File_seek_shared, 3, OTHER)                                                           \
    EACH_FILE_ACCESS(X, File_read, File_iread)                                                     \
    EACH_FILE_ACCESS(X, File_write, File_iwrite)

#define EACH_FILE_ACCESS(X, name, immediate)                                                       \
    FILE_IO(X, name, 5)                                                                            \
    FILE_IO(X, name##_at, 6)                                                                       \
    FILE_IO(X, name##_shared, 5)                                                                   \
    FILE_IO(X, name##_all, 5)                                                                      \
    FILE_IO(X, name##_at_all, 6)                                                                   \
    FILE_IO(X, name##_ordered, 5)                                                                  \
    FILE_IO(X, immediate##_all, 5)                                                                 \
    FILE_IO(X, immediate##_at_all, 6)                                                              \
    FILE_IO(X, name##_all_begin, 4)                                                                \
    FILE_IO(X, name##_at_all_begin, 5)                                                             \
    FILE_IO(X, name##_ordered_begin, 4)                                                            \
    PLAIN(X, name##_all_end, 3, OTHER)                                                             \
    PLAIN(X, name##_at_all_end, 3, OTHER)                                                          \
    PLAIN(X, name##_ordered_end, 3, OTHER)

#define EACH_COMMUNICATOR_CALL(X)                                                                  \
    MAKES(X, Comm_dup, 2, 0, 1)                                                                    \
    MAKES(X, Comm_dup_with_info, 3, 0, 2)                                                          \
    MAKES(X, Comm_create, 3, 0, 2)                                                                 \
    MAKES(X, Comm_split, 4, 0, 3)                                                                  \
    MAKES(X, Comm_split_type, 5, 0, 4)                                                             \
    MAKES(X, Cart_create, 6, 0, 5)                                                                 \
    MAKES(X, Cart_sub, 3, 0, 2)                                                                    \
    MAKES(X, Graph_create, 6, 0, 5)                                                                \
    MAKES(X, Dist_graph_create, 9, 0, 8)                                                           \
    MAKES(X, Dist_graph_create_adjacent, 10, 0, 9)                                                 \
    PLAIN(X, Comm_idup, 3, POST)                                                                   \
    PLAIN(X, Comm_idup_with_info, 4, POST)                                                         \
    PLAIN(X, Comm_create_group, 4, OTHER)                                                          \
    PLAIN(X, Comm_create_from_group, 5, OTHER)                                                     \
    PLAIN(X, Intercomm_create, 6, OTHER)                                                           \
    PLAIN(X, Intercomm_create_from_groups, 8, OTHER)                                               \
    PLAIN(X, Intercomm_merge, 3, OTHER)                                                            \
    PLAIN(X, Comm_spawn, 8, OTHER)                                                                 \
    PLAIN(X, Comm_spawn_multiple, 9, OTHER)                                                        \
    PLAIN(X, Comm_accept, 5, OTHER)                                                                \
    PLAIN(X, Comm_connect, 5, OTHER)                                                               \
    PLAIN(X, Comm_join, 2, OTHER)                                                                  \
    PLAIN(X, Comm_disconnect, 1, OTHER)                                                            \
    PLAIN(X, Comm_free, 1, OTHER)

#define EACH_CALL(X)                                                                               \
    EACH_COLLECTIVE(X) EACH_MESSAGE(X) EACH_COMPLETION(X) EACH_ONE_SIDED(X) EACH_FILE_CALL(X)      \
    EACH_COMMUNICATOR_CALL(X)

/* clang-format on */

#endif
