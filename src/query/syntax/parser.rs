//! SQL text to a syntax tree, within limits of length and depth.

use std::any::TypeId;

use anyhow::{Result, anyhow, bail, ensure};
use datafusion::sql::sqlparser::ast::{Expr, Query, SetExpr, Statement};
use datafusion::sql::sqlparser::dialect::{Dialect, GenericDialect, Precedence};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::walk::{Pass, walk};

/// Each link of a chain, such as `a OR b OR c`, is a level, and so is each `UNION`.
const MAX_DEPTH: usize = 200;
/// A chain of more would overflow the stack before its depth is known.
const MAX_TOKENS: usize = 20_000;

pub(super) const NO_SAMPLES: &str =
    "sampling clauses are not supported; write ORDER BY random() LIMIT 100, or WHERE random() < 0.01";

/// What PostgreSQL and DuckDB accept, with their order of operators.
#[derive(Debug)]
struct Standard;

macro_rules! supports {
    ($($feature:ident)+) => {$(fn $feature(&self) -> bool { true })+};
}

impl Dialect for Standard {
    fn dialect(&self) -> TypeId {
        TypeId::of::<GenericDialect>()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        character.is_alphabetic() || character == '_'
    }

    fn is_identifier_part(&self, character: char) -> bool {
        character.is_alphanumeric() || character == '_' || character == '$'
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        match parser.peek_token_ref().token {
            Token::Caret => Some(Ok(self.prec_value(Precedence::MulDivModOp) + 1)),
            Token::StringConcat => Some(Ok(self.prec_value(Precedence::PlusMinus) - 1)),
            _ => None,
        }
    }

    supports! {
        supports_trailing_commas supports_filter_during_aggregation supports_group_by_expr supports_order_by_all
        supports_window_function_null_treatment_arg supports_window_clause_named_window_reference
        supports_select_wildcard_exclude supports_select_wildcard_replace supports_from_first_select
        supports_dictionary_syntax supports_lambda_functions supports_array_typedef_with_brackets
        supports_unicode_string_literal supports_string_escape_constant supports_numeric_literal_underscores
        supports_bitwise_shift_operators supports_comma_separated_trim supports_notnull_operator
        supports_nested_comments supports_parens_around_table_factor allow_extract_single_quotes allow_extract_custom
        supports_left_associative_joins_without_parens
    }
}

/// The one query that `sql` holds.
pub fn parse(sql: &str) -> Result<Statement> {
    let mut statements = parse_with(sql, Parser::parse_statements)?;
    ensure!(statements.len() == 1, "it holds {} statements, not one", statements.len());
    let mut statement = statements.remove(0);
    let inner = if let Statement::Explain { statement, .. } = &statement { statement } else { &statement };
    ensure!(matches!(inner, Statement::Query(_)), "only SELECT is supported; --schema lists the tables and columns");
    walk(&mut statement, &mut Depth(0))?;
    Ok(statement)
}

pub(super) fn parse_with<T>(sql: &str, read: fn(&mut Parser<'static>) -> Result<T, ParserError>) -> Result<T> {
    let mut parser = Parser::new(&Standard).with_tokens_with_locations(tokens(sql)?);
    read(&mut parser).map_err(|error| match error {
        ParserError::RecursionLimitExceeded => anyhow!("it nests too deeply"),
        ParserError::ParserError(text) | ParserError::TokenizerError(text) => anyhow!(text),
    })
}

/// The tokens of `sql`, with `**`, `FILTER (x)` and `ISNULL` in the forms that the parser knows.
fn tokens(sql: &str) -> Result<Vec<TokenWithSpan>> {
    let is_unknown_join = |token: &Token| ["ASOF", "POSITIONAL"].contains(&&*token.to_string().to_uppercase());
    let mut tokens: Vec<TokenWithSpan> = Vec::new();
    for next in Tokenizer::new(&Standard, sql).tokenize_with_location()? {
        match (&mut tokens[..], &next.token) {
            (_, Token::Whitespace(_)) => continue,
            ([.., last], Token::Mul) if last.token == Token::Mul && last.span.end == next.span.start => {
                last.token = Token::Caret;
                continue;
            }
            ([.., close, filter, open], token)
                if close.token == Token::RParen
                    && is(&filter.token, Keyword::FILTER)
                    && open.token == Token::LParen
                    && !is(token, Keyword::WHERE) =>
            {
                tokens.push(TokenWithSpan::new(Token::make_keyword("WHERE"), next.span));
            }
            // The parser would take these words for aliases.
            ([.., _], Token::Word(word)) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case("isnull") => {
                tokens.extend(["IS", "NULL"].map(|word| TokenWithSpan::new(Token::make_keyword(word), next.span)));
                continue;
            }
            ([.., last], token) if is(token, Keyword::JOIN) && is_unknown_join(&last.token) => {
                bail!("{} JOIN is not supported; join on row_number(), or use a window function", last.token)
            }
            // Only a part of a WITH clause that is random has to be stored, and that is found out later.
            ([.., last], Token::LParen) if is(&last.token, Keyword::MATERIALIZED) => {
                tokens.pop();
                tokens.pop_if(|word| is(&word.token, Keyword::NOT));
            }
            ([.., last], token) if is(&last.token, Keyword::USING) && is(token, Keyword::SAMPLE) => bail!(NO_SAMPLES),
            ([], token) if is(token, Keyword::PIVOT) => {
                bail!("PIVOT is not supported; write a column such as count(*) FILTER (WHERE x = 'a') for each value")
            }
            _ => {}
        }
        tokens.push(next);
    }
    add_missing_selects(&mut tokens);
    // The values of a list make no chain, so they do not count.
    let between_commas = tokens.split(|next| next.token == Token::Comma).map(|run| run.len().saturating_sub(1));
    ensure!(between_commas.sum::<usize>() <= MAX_TOKENS, "it is too long; put the values in IN (…) or in a --table");
    Ok(tokens)
}

fn is(token: &Token, keyword: Keyword) -> bool {
    matches!(token, Token::Word(word) if word.keyword == keyword)
}

/// Puts `SELECT *` before a query that starts with FROM and has no SELECT. The parser would not take its WHERE.
fn add_missing_selects(tokens: &mut Vec<TokenWithSpan>) {
    for start in (0..tokens.len()).rev() {
        let starts_query = is(&tokens[start].token, Keyword::FROM)
            && match &tokens[..start] {
                [.., function, open] if open.token == Token::LParen => !is(&function.token, Keyword::TRIM),
                [.., last] => last.token == Token::LParen,
                [] => true,
            };
        let mut depth = 0;
        let mut own_words = tokens[start..].iter().map(|next| &next.token).map_while(|token| {
            depth += i32::from(*token == Token::LParen) - i32::from(*token == Token::RParen);
            let ends = [Keyword::UNION, Keyword::EXCEPT, Keyword::INTERSECT].iter().any(|&word| is(token, word));
            (depth > 0 || depth == 0 && !ends).then_some((depth, token))
        });
        if starts_query && !own_words.any(|(depth, token)| depth == 0 && is(token, Keyword::SELECT)) {
            let span = tokens[start].span;
            tokens.splice(
                start..start,
                [Token::make_keyword("SELECT"), Token::Mul].map(|it| TokenWithSpan::new(it, span)),
            );
        }
    }
}

struct Depth(usize);

impl Depth {
    fn enter(&mut self, levels: usize) -> Result<()> {
        self.0 += levels;
        ensure!(
            self.0 <= MAX_DEPTH,
            "it chains or nests more than {MAX_DEPTH} operations; write a list of values as IN (…)"
        );
        Ok(())
    }
}

fn branches<'a>(query: &'a Query) -> usize {
    let left = |body: &&'a SetExpr| if let SetExpr::SetOperation { left, .. } = body { Some(&**left) } else { None };
    std::iter::successors(Some(&*query.body), left).count()
}

impl Pass for Depth {
    fn enter_query(&mut self, query: &mut Query) -> Result<()> {
        self.enter(branches(query))
    }

    fn leave_query(&mut self, query: &mut Query) -> Result<()> {
        self.0 -= branches(query);
        Ok(())
    }

    fn enter_expression(&mut self, _: &mut Expr) -> Result<()> {
        self.enter(1)
    }

    fn leave_expression(&mut self, _: &mut Expr) -> Result<()> {
        self.0 -= 1;
        Ok(())
    }
}
