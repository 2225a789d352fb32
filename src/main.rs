#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !ldhealth::rdf::catches_panics() {
            print_panic(panic);
        }
    }));
    ldhealth::cli::main()
}
