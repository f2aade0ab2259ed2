#include <microhttpd.h>

// Swift does not see these constants under their own names.
static const enum MHD_Result MHD_RESULT_YES = MHD_YES;
static const enum MHD_Result MHD_RESULT_NO = MHD_NO;
static const enum MHD_ValueKind MHD_KIND_HEADER = MHD_HEADER_KIND;
static const enum MHD_ResponseMemoryMode MHD_MEMORY_COPY = MHD_RESPMEM_MUST_COPY;
static const enum MHD_ConnectionNotificationCode MHD_CONNECTION_STARTED = MHD_CONNECTION_NOTIFY_STARTED;

struct MHD_ServerOptions {
    int listener;
    unsigned threads;
    unsigned connection_limit;
    unsigned idle_seconds;
    size_t connection_memory;
    void *context;
    MHD_NotifyConnectionCallback on_connection;
    void *(*on_request_line)(void *context, const char *target, struct MHD_Connection *connection);
    MHD_AccessHandlerCallback on_request;
    MHD_RequestCompletedCallback on_request_end;
};

// MHD_start_daemon is variadic, which Swift cannot call.
static inline struct MHD_Daemon *MHD_start_server(struct MHD_ServerOptions options) {
    return MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_TURBO, 0, NULL, NULL,
        options.on_request, options.context,
        MHD_OPTION_LISTEN_SOCKET, options.listener,
        MHD_OPTION_THREAD_POOL_SIZE, options.threads > 1 ? options.threads : 0,
        MHD_OPTION_CONNECTION_LIMIT, options.connection_limit,
        MHD_OPTION_CONNECTION_TIMEOUT, options.idle_seconds,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, options.connection_memory,
        MHD_OPTION_NOTIFY_CONNECTION, options.on_connection, options.context,
        MHD_OPTION_URI_LOG_CALLBACK, options.on_request_line, options.context,
        MHD_OPTION_NOTIFY_COMPLETED, options.on_request_end, options.context,
        MHD_OPTION_END);
}

static inline int MHD_connection_socket(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static inline const struct sockaddr *MHD_connection_peer(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
}

static inline void *MHD_connection_context(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}
