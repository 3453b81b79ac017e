// Colours mrflow scripts, and labels the blocks that are a file, a script's output or its error.
hljs.registerLanguage("mr", () => ({
  keywords: {
    keyword: "let param fn load by overall on as with per into in and or not if then else match try until",
    literal: "true false null",
  },
  contains: [
    hljs.HASH_COMMENT_MODE,
    hljs.QUOTE_STRING_MODE,
    { className: "string", begin: /'/, end: /'/ },
    { className: "regexp", begin: /\/[^\s/][^/\n]*\/[imsx]*/ },
    { className: "built_in", begin: /\|\s*(try )?((left|full|semi|anti|cross) )?[a-z]+/ },
    { className: "number", begin: /\b\d[\d_]*(\.\d+)?(e-?\d+)?/ },
  ],
}));

for (const code of document.querySelectorAll("pre > code")) {
  const language = /language-(\w+)/.exec(code.className)?.[1];
  const file = /file=(\S+)/.exec(code.className)?.[1];
  if (language === "mr") {
    code.innerHTML = hljs.highlight("mr", code.textContent).value;
  }
  const isResult = ["output", "error", "expected"].includes(language);
  if (file || isResult) {
    code.parentElement.dataset.label = file ?? language;
    code.parentElement.classList.toggle("result", isResult);
  }
}
