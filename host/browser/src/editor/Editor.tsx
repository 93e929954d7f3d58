// CodeMirror, with the engine's diagnostics in place.

import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, bracketMatching, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, lintKeymap, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import * as view from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";

import type { Diagnostic } from "../documents";

const { Decoration, EditorView, MatchDecorator, ViewPlugin } = view;

const colours = HighlightStyle.define([
  { tag: tags.definition(tags.propertyName), color: "var(--accent)" },
  { tag: tags.string, color: "var(--create)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
  { tag: [tags.labelName, tags.typeName], color: "var(--update)" },
  { tag: [tags.punctuation, tags.separator], color: "var(--muted)" },
]);

const theme = EditorView.theme({
  "&": { height: "100%", fontSize: "13px", color: "var(--text)" },
  "&.cm-focused": { outline: "2px solid var(--accent)", outlineOffset: "-2px" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.6" },
  ".cm-content": { caretColor: "var(--text) !important", padding: "10px 0" },
  ".cm-gutters.cm-gutters": { background: "var(--surface)", color: "var(--muted)", border: "none" },
  ".cm-tooltip.cm-tooltip, .cm-panels.cm-panels": {
    background: "var(--page)",
    color: "var(--text)",
    borderColor: "var(--line)",
  },
  ".cm-line": { paddingLeft: "14px" },
  ".cm-diagnostic": { fontFamily: "var(--sans)", maxWidth: "32rem" },
  ".cm-textfield.cm-textfield, .cm-button.cm-button": { background: "var(--surface)", color: "var(--text)" },
  ".cm-expression, .cm-expression *": { color: "var(--replace) !important" },
});

function marking(regexp: RegExp): Extension {
  const matcher = new MatchDecorator({ regexp, decoration: Decoration.mark({ class: "cm-expression" }) });
  return ViewPlugin.define(
    (editor) => ({
      marks: matcher.createDeco(editor),
      update(update: view.ViewUpdate) {
        this.marks = matcher.updateDeco(update, this.marks);
      },
    }),
    { decorations: (plugin) => plugin.marks },
  );
}

const expressions = marking(/(?<!\$)\$\{[^}]*\}/g);
const actions = marking(/\{\{.*?\}\}/g);

// Left to itself, Chrome types over a selection with inline styles, which the page's policy refuses.
const plainTyping = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, editor) {
    if (inputType !== "insertText" || data === null || editor.state.selection.main.empty) return false;
    editor.dispatch(editor.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

// Tab is left unbound, so that it always leaves the editor.
const common: Extension = [
  lintGutter(),
  view.lineNumbers(),
  view.highlightSpecialChars(),
  history(),
  plainTyping,
  indentOnInput(),
  bracketMatching(),
  EditorView.lineWrapping,
  view.keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, ...lintKeymap]),
  syntaxHighlighting(colours),
  theme,
];

/** A chart's template is not YAML until it is rendered. Other files in such a folder are for `templatefile`. */
function languageOf(path: string): Extension {
  if (/(^|\/)templates\/.*\.(ya?ml|tpl|txt)$/.test(path)) return [actions, expressions];
  return /\.(ya?ml|json)$/.test(path) ? [yaml(), expressions] : [];
}

interface Props {
  path: string;
  text: string;
  diagnostics: Diagnostic[] | undefined;
  /** The cursor goes there whenever this is another object. */
  reveal: { at: number } | undefined;
  onEdit: (text: string) => void;
}

/** The engine counts a CRLF as two characters, and the editor as one. */
function position(editor: view.EditorView, text: string, offset: number): number {
  return Math.min(text.slice(0, offset).replaceAll("\r\n", "\n").length, editor.state.doc.length);
}

export function Editor(props: Props) {
  const { path, text, diagnostics, reveal } = props;
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<view.EditorView>(null);
  const states = useRef(new Map<string, EditorState>());
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    // In a shadow root CodeMirror adds no <style> element, which the page's policy would refuse.
    const root = host.current?.attachShadow({ mode: "open" });
    editor.current = new EditorView({ root, parent: root });
    return () => editor.current?.destroy();
  }, []);

  useLayoutEffect(() => {
    const listener = EditorView.updateListener.of(({ state, docChanged }) => {
      states.current.set(path, state);
      if (docChanged) latest.current.onEdit(state.doc.toString());
    });
    const label = EditorView.contentAttributes.of({ "aria-label": path });
    const extensions = [common, listener, label, languageOf(path)];
    const kept = states.current.get(path);
    editor.current?.setState(kept?.doc.toString() === text ? kept : EditorState.create({ doc: text, extensions }));
  }, [path]);

  useEffect(() => {
    const current = editor.current;
    if (!current) return;
    const placed = (diagnostics ?? []).flatMap(({ file, range, severity, message, help }) => {
      if (file !== path || !range) return [];
      const [from, to] = [position(current, text, range[0]), position(current, text, range[1])];
      return { from, to, severity, message: help === null ? message : `${message}\n${help}` };
    });
    current.dispatch(setDiagnostics(current.state, placed));
  }, [path, diagnostics]);

  useEffect(() => {
    if (!reveal || !editor.current) return;
    editor.current.dispatch({ selection: { anchor: position(editor.current, text, reveal.at) }, scrollIntoView: true });
    editor.current.focus();
  }, [reveal]);

  return <div class="editor" ref={host} />;
}
