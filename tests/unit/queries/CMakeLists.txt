# The query service, in process and over loopback gRPC.
