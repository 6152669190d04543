// Who is signed in and which case is open. Both last as long as the browser tab.

export const session = {
  key: sessionStorage.getItem("key"),
  /** The reply of GET /me. */
  me: null,
  /** The reply of GET /cases/{id}, or null. */
  case: null,
};

const changes = new EventTarget();

export const onCaseChange = (listener) => changes.addEventListener("case", listener);

export const rememberedCase = () => sessionStorage.getItem("case");

export const needsCase = () => session.me.require_case && !session.case;

export function setCase(opened) {
  session.case = opened;
  if (opened) sessionStorage.setItem("case", opened.id);
  else sessionStorage.removeItem("case");
  changes.dispatchEvent(new Event("case"));
}

export function signIn(me) {
  session.me = me;
  sessionStorage.setItem("key", session.key);
}

/** Reloading drops every picture and result from memory. */
export function signOut() {
  sessionStorage.clear();
  location.reload();
}
