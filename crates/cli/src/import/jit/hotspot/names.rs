//! Names of generated classes that are the same in every run.
//!
//! The JVM and libraries number the classes that they generate, or name them by an address or a hash.
//! A `*` takes the place of that part, so one name can stand for several classes.

use regex::Regex;
use std::sync::LazyLock;

/// The one group of each pattern that matches is what stays.
const GENERATED: [&str; 7] = [
    // A lambda has a number up to JDK 20, and is a hidden class.
    r"(\$\$Lambda)(?:\$[0-9]+)?(?:[+./]0x[0-9a-f]+)?(?:[./][0-9]+)?",
    // Any other hidden class, such as a LambdaForm, has an address and a hash.
    r"()[+./]0x[0-9a-f]{8,}(?:[./][0-9]+)?",
    // Up to JDK 14, it has only the hash.
    r"(LambdaForm\$[A-Za-z]+)[./][0-9]+",
    r"(jdk[./]proxy|\$Proxy)[0-9]+",
    r"(Generated(?:Method|Constructor|SerializationConstructor)Accessor)[0-9]+",
    r"((?:CGLIB|ByGuice)\$\$)[0-9a-f]+",
    r"(\$(?:ByteBuddy|MockitoMock|HibernateProxy|auxiliary)\$)[0-9A-Za-z]+",
];

pub fn lasting(name: &str) -> String {
    static PATTERN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&GENERATED.join("|")).expect("a valid pattern"));
    let starred = |found: &regex::Captures| {
        let kept = found.iter().skip(1).flatten().next();
        format!("{}*", kept.map_or("", |it| it.as_str()))
    };
    PATTERN.replace_all(name, starred).into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_differs_between_runs_goes() {
        let cases = [
            (
                "a.B$$Lambda$14+0x00007f3c2c0c1200.1915318863.run()V",
                "a.B$$Lambda*.run()V",
            ),
            (
                "a.B$$Lambda.0x00007f3c2c0c1200.run()V",
                "a.B$$Lambda*.run()V",
            ),
            ("a.B$$Lambda$14.1915318863.run()V", "a.B$$Lambda*.run()V"),
            (
                "j.LambdaForm$MH+0x0000000800c01400.25.invoke()V",
                "j.LambdaForm$MH*.invoke()V",
            ),
            (
                "j.LambdaForm$DMH.25.invoke()V",
                "j.LambdaForm$DMH*.invoke()V",
            ),
            ("a.Hidden+0x0000000800c01400.25.f()V", "a.Hidden*.f()V"),
            (
                "jdk.proxy2.$Proxy12.f(Ljdk/proxy1/$Proxy3;)V",
                "jdk.proxy*.$Proxy*.f(Ljdk/proxy*/$Proxy*;)V",
            ),
            (
                "r.GeneratedMethodAccessor7.invoke()V",
                "r.GeneratedMethodAccessor*.invoke()V",
            ),
            (
                "a.B$$EnhancerBySpringCGLIB$$5e1f2a.f()V",
                "a.B$$EnhancerBySpringCGLIB$$*.f()V",
            ),
            ("a.B$MockitoMock$Zx81q.f()V", "a.B$MockitoMock$*.f()V"),
        ];
        for (name, lasting) in cases {
            assert_eq!(super::lasting(name), lasting);
        }
        for name in [
            "a.B$1.lambda$main$0(I)I",
            "a.Proxy2.f()V",
            "a.Sha256.x0xff()V",
        ] {
            assert_eq!(super::lasting(name), name);
        }
    }
}
