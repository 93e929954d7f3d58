// The top bar, with the gallery and the shared link.

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import icon from "../icon.svg";
import { GALLERY, type Scenario } from "../scenario";
import { Prose, type Props } from "./parts";

export function Header({ store, own }: Props & { own: Scenario | undefined }) {
  const [gallery, setGallery] = useState(false);
  const [link, setLink] = useState<string>();
  const picker = useRef<HTMLInputElement>(null);
  const pick = (input: HTMLInputElement) => {
    for (const file of input.files ?? []) store.addDriver(file);
    input.value = "";
  };
  const open = (hash: string, scenario: Scenario) => {
    history.pushState(null, "", hash);
    store.open(scenario);
    setGallery(false);
  };
  const entry = (hash: string, scenario: Scenario) => (
    <button key={hash} onClick={() => open(hash, scenario)}>
      <strong>{scenario.title}</strong>
      <span class="muted">
        <Prose text={scenario.summary} />
      </span>
    </button>
  );
  return (
    <header class="top">
      <h1>
        <img src={icon} alt="" width={24} height={24} /> Caisson <span class="muted">plan simulator</span>
      </h1>
      <button onClick={() => setGallery(true)}>Gallery</button>
      <button onClick={() => picker.current?.click()}>Add a driver</button>
      <input ref={picker} type="file" accept=".wasm" multiple hidden onChange={(event) => pick(event.currentTarget)} />
      <button onClick={() => void store.link().then(setLink)}>Share</button>
      {gallery && (
        <Dialog title="Gallery" onClose={() => setGallery(false)}>
          <div class="gallery">
            {own && entry("#", own)}
            {[...GALLERY].map(([name, scenario]) => entry(`#gallery=${name}`, scenario))}
          </div>
        </Dialog>
      )}
      {link !== undefined && (
        <Dialog title="Share this scenario" onClose={() => setLink(undefined)}>
          <Share link={link} />
        </Dialog>
      )}
    </header>
  );
}

function Share({ link }: { link: string }) {
  const [label, setLabel] = useState("Copy");
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(link);
      setLabel("Copied");
    } catch {
      setLabel("Copy it by hand");
    }
  };
  return (
    <>
      <p class="muted">
        The link holds the files and inputs as you typed them, the state and the simulated objects. Nothing is uploaded.
        Drivers that you added are not in it.
      </p>
      <p class="row">
        <input aria-label="Link" readOnly value={link} onFocus={(event) => event.currentTarget.select()} />
        <button class="primary" onClick={() => void copy()}>
          {label}
        </button>
      </p>
    </>
  );
}

function Dialog({ title, onClose, children }: { title: string; onClose: () => void; children: ComponentChildren }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing, unlike removing, gives the focus back.
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <div class="toolbar">
        <h2>{title}</h2>
        <button onClick={onClose}>Close</button>
      </div>
      {children}
    </dialog>
  );
}
