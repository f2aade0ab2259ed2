/// Turns the guard on if the libcurl in use needs it. Call it before the first transfer.
void curl_reset_guard_start(void);
