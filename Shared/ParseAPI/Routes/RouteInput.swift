import ParseCore

extension Route {
    /// What a route reads of a request's body and URL. A route that states nothing takes nothing.
    enum Input: Sendable {
        /// Keys in the URL or in the body, since the SDKs send a find either way.
        case parameters([AcceptedKey])
        case body([AcceptedKey], ParseError.Code)
        /// A body of an object's fields, which are checked against its schema later.
        case fields
        case anything
    }

    /// This route, reading these keys from the URL or the body.
    package func taking(parameters keys: [AcceptedKey]) -> Route { taking(.parameters(keys)) }

    /// This route, reading these keys from the body. Any other is refused with `code`.
    package func taking(body keys: [AcceptedKey], code: ParseError.Code = .invalidJSON) -> Route {
        taking(.body(keys, code))
    }

    /// This route, whose body is an object's fields.
    package var takingFields: Route { taking(.fields) }

    /// This route, with no check of its keys. It suits a route that passes on, or refuses, whatever it is sent.
    package var takingAnything: Route { taking(.anything) }

    private func taking(_ input: Input) -> Route {
        var route = self
        route.input = input
        return route
    }

    func checkKeys(of request: ParseRequest) throws(ParseError) {
        switch input {
        case .anything:
            break
        case .fields:
            try requireNoQuery(in: request, code: .invalidJSON)
            try KeyCheck(code: .invalidJSON, limits: request.limits).checkOperators(in: request.body)
        case .body(let keys, let code):
            try requireNoQuery(in: request, code: code)
            try KeyCheck(code: code, limits: request.limits).check(request.body, against: keys, in: title)
        case .parameters(let keys):
            guard !request.body.isEmpty || !request.query.isEmpty else { return }
            let check = KeyCheck(code: .invalidQuery, limits: request.limits)
            try check.check(request.body, against: keys, in: title)
            try check.check(request.queryFields, against: keys, in: title)
            var seen = Set(request.body.keys)
            if let repeated = request.query.first(where: { !seen.insert($0.name).inserted }) {
                throw ParseError(.invalidQuery, "The request has \(repeated.name.quoted) more than once. Give it once.")
            }
        }
    }

    var title: String { "\(method) /\(pattern)" }

    private func requireNoQuery(in request: ParseRequest, code: ParseError.Code) throws(ParseError) {
        guard let name = request.query.first?.name else { return }
        throw ParseError(code, "\(title) does not take \(name.quoted) in its URL. It reads only its body.")
    }
}
