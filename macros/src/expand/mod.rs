//! Model in, tokens out. Generated code names the runtime's hidden module as `__tw`.

mod assertions;
mod handler;
mod spec;
mod tokens;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Path, parse_quote};

use crate::model::{ImplBlock, Place, Tool};

/// `home` is the crate that the macro came from.
pub fn free_function(tool: &Tool, home: &Path) -> TokenStream {
    let function = &tool.function;
    if tool.place == Place::BareImpl {
        return function.to_token_stream();
    }
    let vis = &function.vis;
    let mut name = function.sig.ident.clone();
    name.set_span(tokens::generated_at(name.span()));
    let imports = imports(tool.options.krate.as_ref().unwrap_or(home));
    let spec = spec::spec(tool, None);
    let assertions = assertions::assertions(tool, None);
    quote! {
        #function

        #[doc(hidden)]
        #vis struct #name {}

        const _: () = {
            #imports
            impl __tw::Declared for #name {
                const SPEC: &'static __tw::Spec = &#spec;
            }
            __tw::register!(#name);
            #assertions
        };
    }
}

pub fn impl_block(block: &ImplBlock, home: &Path) -> TokenStream {
    let ImplBlock { item, self_ty, tools, .. } = block;
    let krate = block.krate.as_ref().or_else(|| tools.iter().find_map(|tool| tool.options.krate.as_ref()));
    let krate = krate.unwrap_or(home);
    let imports = imports(krate);

    // The binder defers the bound to the call of `into_tools`, which then gives the only error.
    let mut generics = block.generics.clone();
    generics.make_where_clause().predicates.push(parse_quote! {
        for<'__tw> Self: ::core::marker::Send + ::core::marker::Sync + 'static
    });
    let (parameters, _, bounds) = generics.split_for_impl();

    let mut specs = TokenStream::new();
    let mut assertions = TokenStream::new();
    for tool in tools {
        let cfgs: Vec<_> = tool.function.attrs.iter().filter(|attr| attr.path().is_ident("cfg")).collect();
        let (spec, checks) = (spec::spec(tool, Some(block)), assertions::assertions(tool, Some(block)));
        specs.extend(quote!(#(#cfgs)* #spec,));
        assertions.extend(quote!(#(#cfgs)* const _: () = { #checks };));
    }
    let whole = match &block.as_tool {
        Some(whole) => {
            assertions.extend(assertions::assertions(whole, Some(block)));
            let spec = spec::spec(whole, Some(block));
            quote!(__tw::Some(&#spec))
        }
        None => quote!(::core::option::Option::None),
    };
    let parts = block.includes.iter().map(|name| {
        let mut constant = part_constant(name);
        constant.set_span(tokens::generated_at(name.span()));
        quote_spanned!(constant.span()=> Self::#constant)
    });
    let table = quote!(&__tw::Block { specs: &[#specs], whole: #whole, parts: &[#(#parts),*] });
    if let Some(name) = &block.part {
        let constant = part_constant(name);
        // With the user's span, a part that nothing includes is reported as never used.
        let declaration = quote_spanned!(name.span()=> pub(crate) const #constant: &'static __tw::Block = #table;);
        return quote! {
            #item

            const _: () = {
                #imports
                impl #parameters #self_ty #bounds {
                    #declaration
                }
                #assertions
            };
        };
    }
    quote! {
        #item

        // For `Arc<Self>`: a type cannot have two inherent methods of one name.
        use #krate::IntoTools as _;

        const _: () = {
            #imports
            impl #parameters __tw::OneToolboxBlockWithoutPart for #self_ty #bounds {
                const BLOCK: &'static __tw::Block = #table;
            }
            impl #parameters #self_ty #bounds {
                /// The `#[tool]` methods of this value, to give to a toolbox.
                pub fn into_tools(self) -> #krate::Tools {
                    __tw::tools_of(self)
                }
            }
            #assertions
        };
    }
}

fn part_constant(name: &Ident) -> Ident {
    format_ident!("TOOLBOX_PART_{}", name.unraw().to_string().to_uppercase(), span = name.span())
}

fn imports(krate: &Path) -> TokenStream {
    quote! {
        use #krate::__private as __tw;
        use __tw::fallbacks::*;
    }
}
