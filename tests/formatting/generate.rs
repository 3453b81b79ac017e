//! Makes random scripts from tables of forms. In a form, `<name>` stands for a random form of that name.

use fastrand::Rng;

/// Each name with its forms, which are separated by `¦`. The first form leads to no long recursion.
pub type Forms = [(&'static str, &'static str)];

/// Every rule of the grammar, with the names and spellings that are easy to misread. Most scripts parse.
pub const ANY_SYNTAX: &Forms = &[
    ("script", "<statement>¦<statement>\n<script>¦<statement>;<script>¦<statement>\n\n# help\n<script>"),
    (
        "statement",
        "<pipeline>¦<pipeline>¦let <name>=<pipeline>¦param <name>¦param <name>=<expr>¦use 'a.mr' as <name>\
         ¦fn <name>(<names>)=<pipeline>¦fn f(load,)=load/<expr>",
    ),
    ("pipeline", "<source>¦<source><stages>¦<source><stages>¦let <name>=<pipeline>;<pipeline>"),
    ("stages", "|<stage>¦|<stage><stages>¦|<stage><stages>¦\n|<stage>"),
    ("source", "<expr>¦<expr>¦load <location>¦try load <location> else store <location>"),
    ("location", "'in'¦<expr>¦<expr> as csv with <options>¦<name> .txt¦- /a/"),
    ("options", "skip=<expr>¦null=<expr>,<options>"),
    (
        "stage",
        "count¦split <name> <term> as <name>¦split on <expr>¦fields a:number,_,...b from <name> on <expr>\
         ¦parse <name> with <expr>¦where <expr>¦map <items>¦set <items> per <items>¦drop <names>,/a/\
         ¦rename <items>¦explode <expr> as <name>¦unpivot <names> as a,b¦emit <expr>,<expr> <clauses>\
         ¦emit((<expr>,<expr>),<pipeline>),(<expr>,1) <clauses>¦combine <expr>¦counter <items>\
         ¦reduce <items> <clauses> by <items> <clauses>¦reduce emit(<expr>,<expr>) <clauses>¦sum(<expr>) overall\
         ¦max <expr> by <items>¦pivot <items> on <expr> by <items>¦describe¦scan <items> over <term>,<items>\
         ¦distinct <names>¦sort by <expr> desc,<expr>¦take <expr> per <items>¦top <expr> by <expr>\
         ¦left asof join <source> on <expr>,<expr> with <options>¦union <source>¦stream <expr>\
         ¦repeat <expr> as <name>(<pipeline>)until <expr>¦repeat 2 as a(<pipeline>)until stable\
         ¦stream mapper <expr> reducer <expr> into <expr>¦partition by each <names>¦partition by <expr> into 2\
         ¦store <location> overwrite¦plot line <items> by <expr> into <expr>¦expect <source>\
         ¦try where <expr> else store <location> append¦tidy¦c . big (<arguments>)",
    ),
    ("clauses", "¦for <name> in <expr> <clauses>¦if <expr> <clauses>"),
    ("items", "<expr>¦<name>=<expr>¦...<expr>¦<name>=<expr>,<items>¦<names>,<items>"),
    ("names", "<name>¦<name>,<names>¦<name>,<name>,<name>,<names>"),
    (
        "expr",
        "<term>¦<term>¦<term>¦<term> <operator> <expr>¦<term> <operator> <expr>¦- <expr>¦not <expr>\
         ¦if <expr> then <expr> else <expr>¦let <name>=<pipeline>;<expr>",
    ),
    ("operator", "+¦-¦*¦/¦//¦%¦??¦and¦or¦and¦or¦==¦in¦not  in¦~"),
    (
        "term",
        "<name>¦<literal>¦<literal>¦<name>(<arguments>)¦<term>.<name>¦<term> .<name>(<arguments>)¦<term>[<expr>]\
         ¦<term>.a().b(<arguments>)¦<term>[<expr> .. <expr>]¦<term>[..]¦(<pipeline>)¦try (<pipeline>)¦[]¦{}\
         ¦[<expr>]¦[<expr>,<names>,]¦{<name>:<expr>}¦{by:<expr>,'a b':<expr>,}\
         ¦match <expr>{<expr>,<expr>=><expr>,_=><expr>}¦f\"{ <expr> :>8} # {{\"",
    ),
    ("arguments", "¦<expr>¦<expr>,<arguments>¦<name>=><expr>¦(<names>)=><expr>,<arguments>"),
    (
        "name",
        "a¦b¦x¦f¦e5¦load¦let¦for¦each¦line¦log¦txt¦stable¦销量¦`a  #b`¦`x`\
         ¦a_name_that_is_long_enough_to_fill_a_line",
    ),
    (
        "literal",
        r##"1¦.5¦1_000.50¦1E+3¦null¦"a  # b"¦'C:\ '¦"\x41\u{4e2d}"¦/ [#/]+/i¦"a text that is about as long as that""##,
    ),
];

/// Scripts that pass the type check, so that they have plans.
pub const WELL_TYPED: &Forms = &[
    (
        "script",
        "fn add(a,b)=a+b\nfn half(x)=let y=x*2;y/4\nfn big(rows,field,limit)=rows|where field>=limit\n\
         param p=0_2;let base=range(0,9)|map n,k=n%2\n<rows>\n<rows>|store 'out' as csv with separator=';'",
    ),
    ("rows", "base¦<rows>|<stage>¦<rows>|<stage>|<stage>¦[{n:1,k:.50},{n:2,k:1e0}]|<stage>"),
    (
        "stage",
        "take 5¦where <test>¦map n=<number>,k=<number>¦set n=<number>¦reduce n=sum(<number>) by k¦big(<number>,p)\
         ¦emit(<number>,<number>)for i in <list> if <test>|map k=key,n=value¦sort by n+<number> desc,k\
         ¦semi join(<rows>)on k¦top 2 by n- <number> per k¦union(<rows>)¦scan n=max(<number>)over 2 per k\
         ¦explode <list> as item|drop item",
    ),
    (
        "number",
        "n¦k¦p¦1.50¦<number>+<number>¦<number>- -<number>¦(<number>)*<number>¦half(<number>)¦<list>[0]\
         ¦<list>.fold(add)¦len(f\"{<number>:>4} \")¦(if <test> then <number> else <number>)¦try(<number>)\
         ¦match <number>{1,2=><number>,_=><number>}¦(let m=<number>;m*m)¦{a:<number>}.a¦(base|max n)¦random()",
    ),
    ("test", "n>1¦<number>!=<number>¦<test> and <test>¦not(<test> or <test>)¦k not in <list>¦text(n)~/1 /"),
    ("list", "[n]¦[<number>,<number>,]¦<list>.map(v=>v+<number>)¦<list>.sort().reverse()¦<list>[1..]"),
];

pub fn generate(forms: &Forms, random: &mut Rng) -> String {
    let mut script = String::new();
    let depth = random.u8(5..11);
    expand("<script>", forms, depth, random, &mut script);
    script
}

fn expand(form: &str, forms: &Forms, depth: u8, random: &mut Rng, script: &mut String) {
    let mut pieces = form.split('<');
    script.extend(pieces.next());
    for piece in pieces {
        let (name, text) = piece.split_once('>').unwrap();
        let choices: Vec<_> = forms.iter().find(|(other, _)| *other == name).unwrap().1.split('¦').collect();
        let is_word = matches!(name, "name" | "literal" | "operator");
        let is_enough = !is_word && (depth == 0 || script.len() > 400);
        let chosen = choices[if is_enough { 0 } else { random.usize(..choices.len()) }];
        expand(chosen, forms, depth.saturating_sub(1), random, script);
        *script += text;
    }
}
