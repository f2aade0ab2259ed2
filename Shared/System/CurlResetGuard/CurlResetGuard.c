// libcurl 7.88, Debian 12's, resets nearly every HTTP/2 stream after it has finished. Servers that guard against
// rapid resets then cut the connection about every 1,000 requests, and pushes whose answers are lost go twice.
//
// Defining nghttp2's function in the executable puts this one in libcurl's way. It drops just those resets.

#define _GNU_SOURCE
#include "CurlResetGuard.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <nghttp2/nghttp2.h>
#include <stdbool.h>

typedef int (*submit_reset)(nghttp2_session *, uint8_t, int32_t, uint32_t);

static submit_reset nghttp2_own_submit_reset;
static bool is_active;

__attribute__((constructor)) static void find_original(void) {
    nghttp2_own_submit_reset = (submit_reset)dlsym(RTLD_NEXT, "nghttp2_submit_rst_stream");
}

void curl_reset_guard_start(void) { is_active = curl_version_info(CURLVERSION_NOW)->version_num >> 8 == 0x0758; }

__attribute__((visibility("default"), used)) int nghttp2_submit_rst_stream(
    nghttp2_session *session, uint8_t flags, int32_t stream, uint32_t code) {
    // A request that still waits in the outbound queue has no stream yet either, and does need cancelling.
    bool is_needless = is_active && code == NGHTTP2_STREAM_CLOSED && !nghttp2_session_find_stream(session, stream)
                       && nghttp2_session_get_outbound_queue_size(session) == 0;
    return is_needless ? 0 : nghttp2_own_submit_reset(session, flags, stream, code);
}
