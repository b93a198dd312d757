//! shuck's tree to ours. No other file knows shuck.

use std::ops::Range;
use std::rc::Rc;

use shuck_ast as ast;
use shuck_parser::parser::{Parser, ShellDialect};

use super::shield::{Fault, shield};
use super::word::{Quoting, Scanner};
use super::{Arm, Assignment, Expansion, Node, Part, Redirect, Value, Word};
use crate::command::{Dialect, Limit};

/// How often a script with a syntax error is cut short and parsed again.
const MAX_ATTEMPTS: usize = 3;

/// Parse a script. A shell runs the complete lines before a syntax error, so they are kept, before a [`Node::Unknown`].
pub fn parse(script: &str, dialect: Dialect) -> Node {
    let mut source = script;
    for _ in 0..MAX_ATTEMPTS {
        match parse_cleanly(source, dialect) {
            Ok(node) if source.len() == script.len() => return node,
            Ok(node) => return Node::List(vec![node, Node::Unknown]),
            Err(Fault::Past(limit)) => return Node::Past(limit),
            Err(Fault::At(offset)) => {
                let before = &source.as_bytes()[..offset.min(source.trim_end().len())];
                source = &source[..before.iter().rposition(|&byte| byte == b'\n').unwrap_or(0)];
            }
        }
    }
    Node::Unknown
}

fn parse_cleanly(source: &str, dialect: Dialect) -> Result<Node, Fault> {
    let theirs = match dialect {
        Dialect::Bash => ShellDialect::Bash,
        Dialect::Zsh => ShellDialect::Zsh,
    };
    let mut shielded = shield(source)?;
    if dialect == Dialect::Zsh && shielded.contains(">! ") {
        // shuck takes the `!` for the file. Words are read from the source, so quoted text is not affected.
        shielded = shielded.replace(">! ", ">  ").into();
    }
    // The parser is young, and a command must not be refused for tripping it.
    let parsed =
        std::panic::catch_unwind(|| Parser::with_dialect(&shielded, theirs).parse()).map_err(|_| Fault::At(0))?;
    if parsed.is_err() {
        let offset = parsed.diagnostics.first().map_or(0, |diagnostic| diagnostic.span.start.offset());
        let limit = parsed.diagnostics.iter().find_map(|diagnostic| limit_in(&diagnostic.message));
        return Err(limit.map_or(Fault::At(offset), Fault::Past));
    }
    Ok(Lowering { source, dialect }.list(&parsed.file.body))
}

/// Only their words tell shuck's own limits from syntax errors.
fn limit_in(message: &str) -> Option<Limit> {
    let limits =
        [("nesting too deep", Limit::Nesting), ("chained operators", Limit::Code), ("fuel exhausted", Limit::Code)];
    limits.into_iter().find_map(|(words, limit)| message.contains(words).then_some(limit))
}

fn range(span: ast::Span) -> Range<usize> {
    span.start.offset()..span.end.offset()
}

fn literal(text: &str) -> Word {
    vec![Part::Quoted(text.into())]
}

fn unknown_word() -> Word {
    vec![Part::expansion(true, Expansion::Unknown)]
}

fn command(words: Vec<Word>) -> Node {
    Node::Simple { assignments: Vec::new(), words, declared: Vec::new(), redirects: Vec::new() }
}

/// Chains stay flat, so that walking or dropping a long one needs no deep recursion.
fn and_or(left: Node, on_success: bool, right: Node) -> Node {
    match left {
        Node::AndOr(first, mut rest) => {
            rest.push((on_success, right));
            Node::AndOr(first, rest)
        }
        left => Node::AndOr(Box::new(left), vec![(on_success, right)]),
    }
}

fn pipeline(left: Node, right: Node) -> Node {
    let stages = |node| if let Node::Pipeline(stages) = node { stages } else { vec![node] };
    let mut all = stages(left);
    all.extend(stages(right));
    Node::Pipeline(all)
}

fn find_substitutions(parts: &[ast::WordPartNode], found: &mut Vec<Range<usize>>) {
    for part in parts {
        match &part.kind {
            ast::WordPart::DoubleQuoted { parts, .. } => find_substitutions(parts, found),
            ast::WordPart::CommandSubstitution { .. } | ast::WordPart::ProcessSubstitution { .. } => {
                found.push(range(part.span));
            }
            _ => {}
        }
    }
}

struct Lowering<'a> {
    source: &'a str,
    dialect: Dialect,
}

impl Lowering<'_> {
    fn list(&self, list: &ast::StmtSeq) -> Node {
        Node::List(list.iter().map(|statement| self.statement(statement)).collect())
    }

    fn block(&self, list: &ast::StmtSeq) -> Box<Node> {
        Box::new(self.list(list))
    }

    fn statement(&self, statement: &ast::Stmt) -> Node {
        // A chain leans to the left and may have a thousand links, so it is walked in a loop.
        let mut links = Vec::new();
        let mut first = statement;
        while let ast::Command::Binary(link) = &first.command {
            links.push((first, link));
            first = &link.left;
        }
        let first = self.decorated(self.command(&first.command), first);
        links.into_iter().rfold(first, |left, (statement, link)| {
            let right = self.statement(&link.right);
            let joined = match link.op {
                ast::BinaryOp::And => and_or(left, true, right),
                ast::BinaryOp::Or => and_or(left, false, right),
                ast::BinaryOp::Pipe | ast::BinaryOp::PipeAll => pipeline(left, right),
            };
            self.decorated(joined, statement)
        })
    }

    /// Add a statement's redirections, `!` and `&`.
    fn decorated(&self, mut node: Node, statement: &ast::Stmt) -> Node {
        let lowered: Vec<_> = statement.redirects.iter().map(|redirect| self.redirect(redirect)).collect();
        match &mut node {
            _ if lowered.is_empty() => {}
            Node::Simple { redirects, .. } => redirects.extend(lowered),
            _ => node = Node::Redirected(Box::new(node), lowered),
        }
        if statement.negated {
            node = Node::Not(Box::new(node));
        }
        if matches!(statement.terminator, Some(ast::StmtTerminator::Background(_))) {
            node = Node::Background(Box::new(node));
        }
        node
    }

    fn command(&self, lowered: &ast::Command) -> Node {
        match lowered {
            ast::Command::Simple(simple) => {
                let name = Some(&simple.name).filter(|name| !range(name.span).is_empty());
                Node::Simple {
                    assignments: self.assignments(&simple.assignments),
                    words: self.words(name.into_iter().chain(&simple.args)),
                    declared: Vec::new(),
                    redirects: Vec::new(),
                }
            }
            ast::Command::Builtin(builtin) => {
                let (name, operand) = match builtin {
                    ast::BuiltinCommand::Break(it) => ("break", &it.depth),
                    ast::BuiltinCommand::Continue(it) => ("continue", &it.depth),
                    ast::BuiltinCommand::Return(it) => ("return", &it.code),
                    ast::BuiltinCommand::Exit(it) => ("exit", &it.code),
                };
                command([literal(name)].into_iter().chain(self.words(operand)).collect())
            }
            ast::Command::Decl(clause) => self.declaration(clause),
            ast::Command::Compound(compound) => self.compound(compound),
            ast::Command::Function(function) => {
                let body = Rc::new(self.statement(&function.body));
                let define = |name: &ast::Name| Node::Function { name: name.to_string(), body: body.clone() };
                Node::List(function.static_names().map(define).collect())
            }
            ast::Command::AnonymousFunction(function) => {
                let name = "(anon)";
                let define = Node::Function { name: name.into(), body: Rc::new(self.statement(&function.body)) };
                let words = [literal(name)].into_iter().chain(self.words(&function.args));
                Node::List(vec![define, command(words.collect())])
            }
            ast::Command::Binary(_) => Node::Unknown,
        }
    }

    fn declaration(&self, clause: &ast::DeclClause) -> Node {
        let mut words = vec![literal(&clause.variant)];
        let mut declared = Vec::new();
        for operand in &clause.operands {
            match operand {
                ast::DeclOperand::Flag(word) | ast::DeclOperand::Dynamic(word) => words.push(self.word(word)),
                ast::DeclOperand::Name(variable) => words.push(literal(&variable.name)),
                ast::DeclOperand::Assignment(assignment) => declared.push(self.assignment(assignment)),
            }
        }
        Node::Simple { assignments: self.assignments(&clause.assignments), words, declared, redirects: Vec::new() }
    }

    fn compound(&self, compound: &ast::CompoundCommand) -> Node {
        use ast::CompoundCommand as C;
        let each = |name: &str, words, body| Node::For { name: name.into(), words, body: self.block(body) };
        let repeat =
            |condition, body, step| Node::While { condition: Box::new(condition), body: self.block(body), step };
        match compound {
            C::If(it) => {
                let later = it.elif_branches.iter().map(|(condition, body)| (condition, body));
                let arms = [(&it.condition, &it.then_branch)].into_iter().chain(later);
                Node::If {
                    arms: arms.map(|(condition, body)| (self.list(condition), self.list(body))).collect(),
                    otherwise: Box::new(it.else_branch.as_ref().map_or(Node::List(Vec::new()), |it| self.list(it))),
                }
            }
            C::For(it) => match (it.targets.as_slice(), &it.words) {
                ([ast::ForTarget { name: Some(name), .. }], Some(words)) => each(name, self.words(words), &it.body),
                ([ast::ForTarget { name: Some(name), .. }], None) => {
                    each(name, vec![vec![Part::parameter(true, "@")]], &it.body)
                }
                _ => Node::Unknown,
            },
            C::Foreach(it) => each(&it.variable, self.words(&it.words), &it.body),
            C::Select(it) => each(&it.variable, vec![unknown_word()], &it.body),
            C::Repeat(it) => each("_", vec![unknown_word()], &it.body),
            C::ArithmeticFor(it) => {
                let condition = Node::Arithmetic(self.expression(it.condition_span));
                let start = Node::Arithmetic(self.expression(it.init_span));
                Node::List(vec![start, repeat(condition, &it.body, Some(self.expression(it.step_span)))])
            }
            C::While(it) => repeat(self.list(&it.condition), &it.body, None),
            C::Until(it) => repeat(Node::Not(self.block(&it.condition)), &it.body, None),
            C::Case(it) => {
                Node::Case { subject: self.word(&it.word), arms: it.cases.iter().map(|arm| self.arm(arm)).collect() }
            }
            C::Subshell(body) => Node::Subshell(self.block(body)),
            C::BraceGroup(body) => self.list(body),
            C::Arithmetic(it) => Node::Arithmetic(self.expression(it.expr_span)),
            C::Time(it) => it.command.as_ref().map_or(Node::List(Vec::new()), |it| self.statement(it)),
            C::Conditional(it) => self.condition(&it.expression),
            C::Coproc(it) => Node::Background(Box::new(self.statement(&it.body))),
            C::Always(it) => Node::List(vec![self.list(&it.body), self.list(&it.always_body)]),
        }
    }

    fn arm(&self, arm: &ast::CaseItem) -> Arm {
        use ast::CaseTerminator as T;
        Arm {
            patterns: arm.patterns.iter().map(|pattern| self.scan(pattern.span, &[], Quoting::None)).collect(),
            body: self.list(&arm.body),
            falls_through: matches!(arm.terminator, T::FallThrough),
            keeps_matching: matches!(arm.terminator, T::Continue | T::ContinueMatching),
        }
    }

    fn condition(&self, expression: &ast::ConditionalExpr) -> Node {
        use ast::{ConditionalBinaryOp as Binary, ConditionalExpr as E, ConditionalUnaryOp as Unary};
        let test = |operator, operands: &[&E]| {
            let operand = |operand: &&E| match operand {
                E::Word(word) => self.word(word),
                other => self.scan(other.span(), &[], Quoting::None),
            };
            Node::Test { operator, operands: operands.iter().map(operand).collect() }
        };
        let mut links = Vec::new();
        let mut first = expression;
        while let E::Binary(link @ ast::ConditionalBinaryExpr { op: Binary::And | Binary::Or, .. }) = first {
            links.push(link);
            first = &link.left;
        }
        let first = match first {
            E::Binary(it) => test(it.op.as_str(), &[&it.left, &it.right]),
            E::Unary(it) if it.op == Unary::Not => Node::Not(Box::new(self.condition(&it.expr))),
            E::Unary(it) => test(it.op.as_str(), &[&it.expr]),
            E::Parenthesized(it) => self.condition(&it.expr),
            word => test("-n", &[word]),
        };
        links.into_iter().rfold(first, |left, link| and_or(left, link.op == Binary::And, self.condition(&link.right)))
    }

    fn assignments(&self, assignments: &[ast::Assignment]) -> Vec<Assignment> {
        assignments.iter().map(|assignment| self.assignment(assignment)).collect()
    }

    fn assignment(&self, assignment: &ast::Assignment) -> Assignment {
        let value = match &assignment.value {
            ast::AssignmentValue::Scalar(word) if assignment.target.subscript.is_none() => {
                Value::Scalar(self.word(word))
            }
            ast::AssignmentValue::Scalar(word) => Value::Keyed(vec![self.word(word)]),
            ast::AssignmentValue::Compound(array) => {
                let words = self.words(array.elements.iter().map(|element| &element.value().word));
                let in_order = array.elements.iter().all(|element| matches!(element, ast::ArrayElem::Sequential(_)));
                if in_order { Value::Array(words) } else { Value::Keyed(words) }
            }
        };
        Assignment { name: assignment.target.name.to_string(), append: assignment.append, value }
    }

    fn redirect(&self, redirect: &ast::Redirect) -> Redirect {
        use ast::RedirectKind as K;
        let word = match &redirect.target {
            ast::RedirectTarget::Heredoc(heredoc) => return Redirect::Feed(self.heredoc(heredoc)),
            ast::RedirectTarget::Word(word) => word,
        };
        // shuck makes up the `2>&1` of `&>>`, and gives its word no source.
        let mut target = if range(word.span).is_empty() { literal("1") } else { self.word(word) };
        let is = |fd| redirect.fd_var.is_none() && redirect.fd.is_none_or(|given| given == fd);
        match redirect.kind {
            K::Output | K::Clobber | K::OutputBoth => Redirect::Write { stdout: is(1), target, replaces: true },
            K::Append => Redirect::Write { stdout: is(1), target, replaces: false },
            K::ReadWrite => Redirect::Write { stdout: false, target, replaces: false },
            K::DupOutput => Redirect::Duplicate { stdout: is(1), target },
            K::Input | K::DupInput | K::HereDoc | K::HereDocStrip => Redirect::Read { stdin: is(0), source: target },
            K::HereString => {
                target.extend(literal("\n"));
                Redirect::Feed(target)
            }
        }
    }

    fn heredoc(&self, heredoc: &ast::Heredoc) -> Word {
        let body = &heredoc.body;
        let mut word = if heredoc.delimiter.quoted {
            self.source.get(range(body.span)).map_or_else(unknown_word, literal)
        } else {
            let parts = body.parts.iter();
            let scripts = parts.filter(|part| matches!(part.kind, ast::HeredocBodyPart::CommandSubstitution { .. }));
            self.scan(body.span, &scripts.map(|part| range(part.span)).collect::<Vec<_>>(), Quoting::Heredoc)
        };
        if heredoc.delimiter.strip_tabs {
            for (index, part) in word.iter_mut().enumerate() {
                let Part::Quoted(text) = part else { continue };
                let strip =
                    |(number, line)| if index == 0 || number > 0 { str::trim_start_matches(line, '\t') } else { line };
                *text = text.split_inclusive('\n').enumerate().map(strip).collect();
            }
        }
        word
    }

    /// An arithmetic expression. A missing one is true.
    fn expression(&self, span: Option<ast::Span>) -> Word {
        let span = span.filter(|span| !span.slice(self.source).trim().is_empty());
        span.map_or_else(|| literal("1"), |span| self.scan(span, &[], Quoting::Double))
    }

    fn words<'w>(&self, words: impl IntoIterator<Item = &'w ast::Word>) -> Vec<Word> {
        words.into_iter().map(|word| self.word(word)).collect()
    }

    fn word(&self, word: &ast::Word) -> Word {
        let mut substitutions = Vec::new();
        find_substitutions(&word.parts, &mut substitutions);
        self.scan(word.span, &substitutions, Quoting::None)
    }

    fn scan(&self, span: ast::Span, substitutions: &[Range<usize>], quoting: Quoting) -> Word {
        Scanner::new(self.source, range(span), substitutions, self.dialect).word(quoting)
    }
}
