import HTTP
import Runtime

extension Finding {
    /// What `belfry doctor --connect` says about a credential, given the result of a send that could reach no device.
    init(probeResult result: SendResult, credential name: String, endpoint: Endpoint) {
        let origin = endpoint.origin
        switch result {
        case .rejected(let reason) where reason.hasPrefix("HTTP"):
            self.init(.error, "\(name): \(origin) does not answer as a push gateway does (\(reason)). Check url.")
        case .accepted, .rejected, .tokenDead, .tryNextCredential:
            self.init(.ok, "\(name): \(origin) takes the credentials.")
        case .configurationError(let error):
            self.init(.error, error.message)
        case .unavailable(let reason, let detail, _):
            let advice = "Check the network, a firewall or a proxy."
            self.init(.error, "\(name): \(origin) is not available: \(detail ?? reason). \(advice)")
        case .retryable, .throttled, .postponed, .overQuota, .interrupted, .withdrawn:
            self.init(.warning, "\(name): \(origin) gave no clear answer. Try again.")
        }
    }
}
