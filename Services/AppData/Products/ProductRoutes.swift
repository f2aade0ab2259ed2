import HTTP
import Objects
import ParseAPI
import ParseCore
import RegexMatching
import ServiceCatalog
import Storage

extension Service {
    /// The app's products, and the check of a purchase.
    ///
    /// - Parameter settings: Nil unless the setting `receipts` is there.
    static func products(_ settings: ReceiptSettings?, storage: AppDataStorage, server: ServerContext) -> Service {
        let appStore = settings.map { AppStoreClient($0, server: server) }
        return Service(routes: ProductRoutes(storage: storage, appStore: appStore).routes.scoped(to: .data))
    }
}

/// The saves of `_Product`, which is read and deleted like any class, and `/validate_purchase`.
private struct ProductRoutes {
    let storage: AppDataStorage
    let appStore: AppStoreClient?

    var routes: [Route] {
        let writer = ClassWriter(parseClass: .product, storage: storage, triggerClass: TriggerClass(.product))
        let save: MutationBuilder = { writer.save(try ProductSaveRules(body: $0.body, $0), for: $0) }
        return [
            Route("POST", "classes/_Product", .anyone, in: storage, mutation: save).takingFields,
            Route("PUT", "classes/_Product/:id", .anyone, in: storage, mutation: save).takingFields,
            Route("POST", "validate_purchase", .anyone, allowsReadOnlyKey: true, respond: validatePurchase)
                .taking(body: ["productIdentifier", "receipt"]),
        ]
    }

    private func validatePurchase(_ request: ParseRequest) async throws -> Response {
        let sent = request.body["receipt"]
        guard let productId = request.body["productIdentifier"]?.string, !productId.isEmpty,
            let receipt = (sent?.typeName == "Bytes" ? sent?["base64"] : sent)?.string, !receipt.isEmpty
        else {
            throw ParseError(.invalidJSON, "A purchase needs a productIdentifier, and a receipt as base64 or as Bytes.")
        }
        guard let appStore else {
            throw ParseError(
                .forbidden, "Purchases cannot be checked until the setting receipts names the app's bundleId.")
        }
        let verification = try await appStore.verify(receipt)
        guard verification.status == 0 else {
            return Response(["status": JSON(verification.status), "error": .string(verification.statusMeaning)])
        }
        guard let bundleId = verification.bundleId, appStore.settings.bundleIds.contains(bundleId) else {
            throw ParseError(.forbidden, "The receipt is not from this app (receipts.bundleId).")
        }
        guard verification.hasPurchase(of: productId, at: request.now) else {
            throw ParseError(.forbidden, "The receipt holds no valid purchase of \(productId.quoted).")
        }
        let download = try await product(productId, for: request).fields["download"]?.nonNull
        return Response(download?.withFileURLs(request.fileURLs.url(ofFileNamed:)) ?? [:])
    }

    /// The purchase opens the product's protected fields. The caller must still be allowed to find the row.
    private func product(_ productId: String, for request: ParseRequest) async throws -> ParseObject {
        let constraints = try Where(
            ["productIdentifier": .string(productId)], in: .product, now: request.now, limits: request.limits,
            regexEngine: .pcre2)
        let search = Search(
            storage, externalClasses: nil, limits: request.limits,
            policy: request.restrictedCaller.map(RowVisibility.policy(for:)))
        var found: ParseObject?
        try await search.forEachObject(of: .product, matching: constraints.filter(answers: [])) { stored in
            guard found == nil else {
                throw ParseError(.objectNotFound, "Several products have the identifier \(productId.quoted).")
            }
            found = stored.object
        }
        guard let found else { throw ParseError(.objectNotFound, "There is no product \(productId.quoted).") }
        return found
    }
}
