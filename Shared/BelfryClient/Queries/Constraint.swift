internal import ParseCore

/// A condition that a query's objects must meet.
public struct Constraint: Sendable {
    let json: Result<JSON, BelfryError>

    /// Takes a `where` of the REST API as JSON text, for what ``Field`` does not offer.
    public init(json text: String) { self.init { try JSON(parsing: text) } }

    init(_ build: () throws -> JSON) {
        json = Result(catching: build).mapError { BelfryError($0, otherwise: .invalidInput) }
    }

    /// Both must hold.
    public static func && (left: Constraint, right: Constraint) -> Constraint { joining("$and", left, right) }

    /// At least one must hold.
    public static func || (left: Constraint, right: Constraint) -> Constraint { joining("$or", left, right) }

    /// It must not hold.
    public static prefix func ! (constraint: Constraint) -> Constraint {
        Constraint { ["$nor": [try constraint.json.get()]] }
    }

    /// A long chain stays flat, so that it does not pass the server's limit on nesting.
    private static func joining(_ name: String, _ left: Constraint, _ right: Constraint) -> Constraint {
        Constraint {
            let clauses = try [left.json.get(), right.json.get()].flatMap { clause in
                clause.object?.count == 1 ? clause[name]?.array ?? [clause] : [clause]
            }
            return [name: .array(clauses)]
        }
    }
}
