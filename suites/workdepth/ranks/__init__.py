"""One run on several MPI ranks. A plain run imports only `launch`, and never mpi4py."""
