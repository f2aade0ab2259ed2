// Who is signed in. The key is kept in the tab's own storage, so it survives a reload but not closing the tab.

const storageKey = "belfry.key";

export const session = {
  mountPath: "/parse",
  appId: "",
  version: "",
  /** Whether this is `belfry dev`, which has an inbox. */
  isDev: false,
  /** Empty while signed out. */
  key: "",
  isReadOnly: false,
  /** False if the server has no gateway to send through. */
  hasCredentials: true,
  /** Whether the server keeps the app's own classes and users. */
  hasAppData: false,
};

export function rememberedKey() {
  return sessionStorage.getItem(storageKey) ?? "";
}

/** Signing out forgets drafts too. @param {string} key */
export function setKey(key) {
  session.key = key;
  if (key) sessionStorage.setItem(storageKey, key);
  else sessionStorage.clear();
}
