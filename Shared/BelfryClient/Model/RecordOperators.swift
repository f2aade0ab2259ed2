/// Changes that the server applies to its own value, so that those of other devices are not overwritten.
extension Record {
    /// Adds to a number.
    public mutating func increment<Number: Numeric & Encodable>(
        _ field: WritableKeyPath<Fields, Number>, by amount: Number = 1
    ) {
        guard let result = sum(value[keyPath: field], amount) else { return }
        apply("Increment", ("amount", amount), to: field, result: result)
    }

    /// Adds to a number, which counts as 0 if it is missing.
    public mutating func increment<Number: Numeric & Encodable>(
        _ field: WritableKeyPath<Fields, Number?>, by amount: Number = 1
    ) {
        guard let result = sum(value[keyPath: field] ?? 0, amount) else { return }
        apply("Increment", ("amount", amount), to: field, result: result)
    }

    /// Appends to an array. With `unique`, it leaves out the elements that are there already.
    public mutating func append<Element: Encodable>(
        _ elements: [Element], to field: WritableKeyPath<Fields, [Element]>, unique: Bool = false
    ) {
        let result = Self.appending(elements, to: value[keyPath: field], unique: unique)
        apply(unique ? "AddUnique" : "Add", ("objects", elements), to: field, result: result)
    }

    /// Appends to an array that may be missing. With `unique`, it leaves out the elements that are there already.
    public mutating func append<Element: Encodable>(
        _ elements: [Element], to field: WritableKeyPath<Fields, [Element]?>, unique: Bool = false
    ) {
        let result = Self.appending(elements, to: value[keyPath: field] ?? [], unique: unique)
        apply(unique ? "AddUnique" : "Add", ("objects", elements), to: field, result: result)
    }

    /// Removes every equal element from an array.
    public mutating func remove<Element: Encodable>(
        _ elements: [Element], from field: WritableKeyPath<Fields, [Element]>
    ) {
        let result = value[keyPath: field].filter { !Self.list(elements, has: $0) }
        apply("Remove", ("objects", elements), to: field, result: result)
    }

    /// Removes every equal element from an array that may be missing.
    public mutating func remove<Element: Encodable>(
        _ elements: [Element], from field: WritableKeyPath<Fields, [Element]?>
    ) {
        let result = (value[keyPath: field] ?? []).filter { !Self.list(elements, has: $0) }
        apply("Remove", ("objects", elements), to: field, result: result)
    }

    /// Another device can have set any number, so an overflow fails the save and does not trap.
    private mutating func sum<Number: Numeric>(_ number: Number, _ amount: Number) -> Number? {
        guard (number as? any FixedWidthInteger)?.overflows(adding: amount) == true else { return number + amount }
        operationError = BelfryError(.invalidInput, "\(number) plus \(amount) does not fit \(Number.self).")
        return nil
    }

    private static func appending<Element: Encodable>(_ elements: [Element], to old: [Element], unique: Bool)
        -> [Element]
    {
        elements.reduce(into: old) { result, element in
            if !unique || !list(result, has: element) { result.append(element) }
        }
    }

    private static func list<Element: Encodable>(_ elements: [Element], has element: Element) -> Bool {
        elements.contains { encodeAlike($0, element) }
    }
}

extension FixedWidthInteger {
    fileprivate func overflows(adding amount: some Numeric) -> Bool {
        (amount as? Self).map { addingReportingOverflow($0).overflow } ?? false
    }
}
