// Opens the scenario that the address names, and shows the page.

import { render } from "preact";

import { GALLERY, fromAddress, shipped } from "./scenario";
import { Store } from "./store";
import { App } from "./views/App";

const [first] = GALLERY.values();
const root = document.getElementById("app");
if (!first || !root) throw new Error("the page is incomplete");

const store = new Store(first);
const refuse = (error: unknown): undefined => {
  store.fail(error);
};
const own = await shipped().catch(refuse);
const home = own ?? first;

/** A link made from an export finds that export's drivers. */
const named = async () => ({ drivers: own?.drivers, ...((await fromAddress(location.hash)) ?? home) });

root.replaceChildren();
store.onChange = (state) => render(<App state={state} store={store} own={own} />, root);
store.open((await named().catch(refuse)) ?? home);
addEventListener("hashchange", () => void named().then((scenario) => store.open(scenario), refuse));
