import Glibc

/// Asks the system's resolver about a host.
package enum HostLookup {
    /// Whether a name server says that there is no such host. It blocks, and is false if no name server answers.
    ///
    /// curl reports both cases as one error.
    package static func isUnknown(_ host: String) -> Bool {
        var addresses: UnsafeMutablePointer<addrinfo>?
        let status = getaddrinfo(host, nil, nil, &addresses)
        if status == 0 { freeaddrinfo(addresses) }
        return status == EAI_NONAME
    }
}
