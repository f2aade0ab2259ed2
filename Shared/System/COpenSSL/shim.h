#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

// Forms of OpenSSL's macros and variadic functions, which Swift cannot call.

static inline EVP_PKEY *EVP_PKEY_generate_p256(void) { return EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256"); }

static inline EVP_PKEY *EVP_PKEY_generate_rsa(size_t bits) { return EVP_PKEY_Q_keygen(NULL, NULL, "RSA", bits); }

static inline int X509_chain_count(const STACK_OF(X509) *chain) { return chain ? sk_X509_num(chain) : 0; }

static inline X509 *X509_chain_item(const STACK_OF(X509) *chain, int index) { return sk_X509_value(chain, index); }

static inline void X509_chain_free(STACK_OF(X509) *chain) { sk_X509_pop_free(chain, X509_free); }
