! Calls MPI through mpif.h, the mpi module (-DUSE_MPI) or mpi_f08 (-DUSE_F08), with the arguments
! that Fortran passes as special addresses.
program bindings
#if defined(USE_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#if defined(USE_F08)
  type(MPI_Request) :: requests(2)
  type(MPI_Datatype) :: absolute
  type(MPI_Comm) :: copy
#else
#if !defined(USE_MPI)
  include 'mpif.h'
#endif
  integer :: requests(2), absolute, copy
#endif
  integer :: rank, ranks, left, right, step, error
  integer, volatile :: value, mine
  integer(MPI_ADDRESS_KIND) :: address(1)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)
  left = modulo(rank - 1, ranks)
  right = modulo(rank + 1, ranks)
  mine = rank
  call MPI_Get_address(value, address(1), error)
  call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, absolute, error)
  call MPI_Type_commit(absolute, error)

  do step = 1, 5
    value = 1
    call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INTEGER, MPI_SUM, copy, error)
    if (value /= ranks) error stop 'MPI_IN_PLACE'
    call MPI_Allreduce(mine, value, 1, MPI_INTEGER, MPI_MAX, copy, error)
    if (value /= ranks - 1) error stop 'MPI_Allreduce'

    value = 100 + rank
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, copy, error)
    if (value /= 100) error stop 'MPI_BOTTOM'

    call MPI_Sendrecv(mine, 1, MPI_INTEGER, right, 0, value, 1, MPI_INTEGER, left, 0, copy, &
                      MPI_STATUS_IGNORE, error)
    if (value /= left) error stop 'MPI_STATUS_IGNORE'

    call MPI_Irecv(value, 1, MPI_INTEGER, right, 1, copy, requests(1), error)
    call MPI_Isend(mine, 1, MPI_INTEGER, left, 1, copy, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    if (value /= right) error stop 'MPI_STATUSES_IGNORE'
    call MPI_Barrier(copy, error)
  end do

  call MPI_Type_free(absolute, error)
  call MPI_Finalize(error)
end program
